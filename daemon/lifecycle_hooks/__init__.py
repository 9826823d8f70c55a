"""Commands from the configuration that run on events. The daemon runs those of the log, and a host its agent's."""
