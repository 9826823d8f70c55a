"""The running daemon: the one place that knows every capability, and joins them together."""
