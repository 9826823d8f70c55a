"""Putting Roost into agent products' settings, and taking it out. A product's module only declares its files."""
