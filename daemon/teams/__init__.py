"""Teams: sets of tasks with dependencies, run in parallel under a thread limit."""
