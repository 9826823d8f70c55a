"""A seeded simulation of the daemon: its real engine, rules and SQLite, with simulated processes and time."""
