"""How permission rules are written, in Roost and in other products."""
