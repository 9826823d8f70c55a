"""The host: a detached process that executes one team's or worker's runs, in the environment of their submitter.

A run is one execution of a shell command or an agent. The host polls the daemon for orders, which say what runs to
start and stop, and reports how each ended. ACP is the Agent Client Protocol, with which it drives agent products.

A run's "marker" is the value of `ROOST_RUN` in its processes' environment, by which they can all be found and ended.
"""
