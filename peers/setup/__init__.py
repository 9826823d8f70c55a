"""`roost setup`: adding Roost to the settings of agent products, such as Claude Code, and taking it out again.

A product's module only declares a layout, as `interface.py` describes. A layout has entries, which go into settings
files that the user also edits, and additions, which are whole files such as slash commands. `plans.py` works out the
changes, `installation.py` makes them, and `ledger.py` records what is needed to undo them.
"""
