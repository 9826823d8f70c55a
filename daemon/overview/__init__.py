"""The overview: one bounded picture of all that is going on, for views such as `roost top`."""
