"""Days of use, and what a run's earlier attempts spent."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "days_of_use",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("last_ids", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.add_column("hosts", sa.Column("seconds_before", sa.Float(), nullable=True))
    op.add_column("hosts", sa.Column("successor_id", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("spent_before", sa.Text(), nullable=True))
