"""One bounded snapshot of everything, for views."""
