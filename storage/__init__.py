"""The database: SQLAlchemy Core tables and queries, a module per capability, and the one writer."""
