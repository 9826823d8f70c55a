"""Real processes under kills, a full disk and pressure. `make soak` runs it."""
