"""`roost top`: the full-screen view."""
