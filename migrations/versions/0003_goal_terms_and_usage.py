"""Goals' criteria, checks, budgets, checkpoints and history; turns and usage; tasks' checks."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "goal_history",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("goal_id", sa.Integer(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("event", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=True),
        sa.Column("detail", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["goal_id"],
            ["goals.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("goal_history_goal", "goal_history", ["goal_id"], unique=False)
    op.create_table(
        "turns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("goal_id", sa.Integer(), nullable=True),
        sa.Column("began_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["goal_id"],
            ["goals.id"],
        ),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "usage",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("call", sa.Text(), nullable=True),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("goal_id", sa.Integer(), nullable=True),
        sa.Column("run_id", sa.Integer(), nullable=True),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.Column("cost_usd", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["goal_id"],
            ["goals.id"],
        ),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
        ),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("usage_call", "usage", ["project_id", "peer_id", "call"], unique=True)
    op.add_column("goals", sa.Column("criteria", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("verify", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("proposed_verify", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("template", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("token_budget", sa.Integer(), nullable=True))
    op.add_column("goals", sa.Column("time_budget", sa.Float(), nullable=True))
    op.add_column("goals", sa.Column("tokens_used", sa.Integer(), nullable=True))
    op.add_column("goals", sa.Column("cost_usd", sa.Float(), nullable=True))
    op.add_column("goals", sa.Column("active_seconds", sa.Float(), nullable=True))
    op.add_column("goals", sa.Column("active_since", sa.Float(), nullable=True))
    op.add_column("goals", sa.Column("idle_turns", sa.Integer(), nullable=True))
    op.add_column("goals", sa.Column("resume_when", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("resume_at", sa.Float(), nullable=True))
    op.add_column("goals", sa.Column("resume_on", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("checkpoint", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("receipt", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("feedback", sa.Text(), nullable=True))
    op.create_index(
        "goals_finished",
        "goals",
        ["project_id", "finished_at"],
        unique=False,
        sqlite_where=sa.text("finished_at IS NOT NULL"),
    )
    op.create_index("goals_waiting", "goals", ["resume_on"], unique=False, sqlite_where=sa.text("status = 'waiting'"))
    op.add_column("hosts", sa.Column("unapproved", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("check", sa.Text(), nullable=True))
    op.add_column("tasks", sa.Column("verify", sa.Text(), nullable=True))
