"""Open teams, their budgets, tasks' resources and peers, and the commits of worktrees."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("hosts", sa.Column("base", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("within", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("hungry", sa.Integer(), nullable=True))
    op.add_column("hosts", sa.Column("held_until", sa.Float(), nullable=True))
    op.add_column("hosts", sa.Column("requests", sa.Integer(), nullable=True))
    op.add_column("hosts", sa.Column("tokens", sa.Integer(), nullable=True))
    op.add_column("hosts", sa.Column("cost_usd", sa.Float(), nullable=True))
    op.add_column("resource_requests", sa.Column("task_id", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("peer_id", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("commit", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("diffstat", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("merged_at", sa.Float(), nullable=True))
    op.add_column("tasks", sa.Column("resources", sa.Text(), nullable=True))
    op.add_column("tasks", sa.Column("request_id", sa.Integer(), nullable=True))
    op.create_index("tasks_asking", "tasks", ["team_id"], unique=False, sqlite_where=sa.text("request_id IS NOT NULL"))
    op.add_column("teams", sa.Column("open", sa.Integer(), nullable=True))
    op.add_column("usage", sa.Column("reserved", sa.Integer(), nullable=True))
