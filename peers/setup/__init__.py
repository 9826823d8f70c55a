"""Putting Roost into agent products' settings, and taking it out.

A product's module only declares its files, as `interface.py` describes. `plans.py` works out the changes to them,
`installation.py` makes the changes, and `ledger.py` records what is needed to undo them.
"""
