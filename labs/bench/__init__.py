"""Roost beside its peers. A section is a module with `run(size, peers)`, listed in `__main__`."""
