"""The durable log of state changes. `Transaction.emit` writes it."""
