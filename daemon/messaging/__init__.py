"""Messages between peers."""
