"""When a product's conversation was first seen."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("product_keys", sa.Column("first_seen_at", sa.Float(), nullable=True))
