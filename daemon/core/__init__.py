"""The engine, its transactions and connections, and the method table. It knows no feature."""
