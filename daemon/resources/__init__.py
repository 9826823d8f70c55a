"""Resources: named capacities, and fair turns at them."""
