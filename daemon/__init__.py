"""The daemon: every rule, once. The server's parts are here, and each capability has a folder."""
