"""Reading a shell line as a shell would, without running any of it."""
