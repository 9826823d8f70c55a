"""Which version of a goal's work is current, what a run's commit lacks, and how a moved project is recognised."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("runs", sa.Column("withdrawn", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("aside", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("notes", sa.Text(), nullable=True))
    op.add_column("projects", sa.Column("mark", sa.Text(), nullable=True))
    # A commit is current only if its goal is complete, and was completed by that very run.
    op.execute(
        """
        UPDATE runs SET withdrawn = 1
        WHERE "commit" IS NOT NULL AND merged_at IS NULL AND goal_id IS NOT NULL AND NOT EXISTS (
            SELECT 1 FROM goals WHERE id = runs.goal_id AND status = 'complete' AND finished_at <= runs.ended_at
        )
        """
    )
