"""Projects, peers and the sessions that hold them."""
