"""Real processes under kills and pressure. `make soak` runs it."""
