"""Roost's own agent: conversations, sub-agents and kept answers."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "permission_answers",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=True),
        sa.Column("host_id", sa.Integer(), nullable=True),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("allowed", sa.Integer(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("revoked_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["host_id"],
            ["hosts.id"],
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("permission_answers_key", "permission_answers", ["key"], unique=False)
    op.create_table(
        "conversations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("host_id", sa.Integer(), nullable=True),
        sa.Column("client", sa.Text(), nullable=True),
        sa.Column("goal_id", sa.Integer(), nullable=True),
        sa.Column("title", sa.Text(), nullable=True),
        sa.Column("agent", sa.Text(), nullable=True),
        sa.Column("model", sa.Text(), nullable=True),
        sa.Column("system", sa.Text(), nullable=True),
        sa.Column("append_system", sa.Text(), nullable=True),
        sa.Column("after_id", sa.Integer(), nullable=False),
        sa.Column("context_tokens", sa.Integer(), nullable=True),
        sa.Column("updated_at", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["goal_id"],
            ["goals.id"],
        ),
        sa.ForeignKeyConstraint(
            ["host_id"],
            ["hosts.id"],
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "conversations_goal", "conversations", ["goal_id"], unique=False, sqlite_where=sa.text("goal_id IS NOT NULL")
    )
    op.create_index(
        "conversations_host", "conversations", ["host_id"], unique=False, sqlite_where=sa.text("host_id IS NOT NULL")
    )
    op.create_table(
        "conversation_inputs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("conversation_id", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "conversation_messages",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("conversation_id", sa.Integer(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("conversation_messages_conversation", "conversation_messages", ["conversation_id"], unique=False)
    op.create_table(
        "agent_loops",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("conversation_id", sa.Integer(), nullable=False),
        sa.Column("output_schema", sa.Text(), nullable=True),
        sa.Column("tools", sa.Text(), nullable=True),
        sa.Column("context_window", sa.Integer(), nullable=True),
        sa.Column("step", sa.Integer(), nullable=True),
        sa.Column("allowance", sa.Integer(), nullable=True),
        sa.Column("turns", sa.Integer(), nullable=True),
        sa.Column("progressed", sa.Integer(), nullable=True),
        sa.Column("denials", sa.Integer(), nullable=True),
        sa.Column("repairs", sa.Integer(), nullable=True),
        sa.Column("calling", sa.Integer(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("limit_name", sa.Text(), nullable=True),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("output", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["conversation_id"],
            ["conversations.id"],
        ),
        sa.ForeignKeyConstraint(
            ["id"],
            ["runs.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.add_column("hosts", sa.Column("mode", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("attended", sa.Integer(), nullable=True))
    op.add_column("permission_requests", sa.Column("action", sa.Text(), nullable=True))
    op.add_column("permission_requests", sa.Column("key", sa.Text(), nullable=True))
    op.add_column("permission_requests", sa.Column("warning", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("parent_id", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("agent", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("mode", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("budget", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("requests", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("tokens", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("cost_usd", sa.Float(), nullable=True))
    op.add_column("runs", sa.Column("unmetered", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("unpriced", sa.Integer(), nullable=True))
    op.create_index("runs_parent", "runs", ["parent_id"], unique=False, sqlite_where=sa.text("ended_at IS NULL"))
    op.add_column("tasks", sa.Column("agent", sa.Text(), nullable=True))
