"""Agent products' sessions, runners and permissions."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "product_contacts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("product", sa.Text(), nullable=False),
        sa.Column("route", sa.Text(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("product_contacts_route", "product_contacts", ["product", "route"], unique=True)
    op.create_table(
        "product_keys",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("product", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("read_to", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
        info={"remembered": True},
    )
    op.create_index("product_keys_key", "product_keys", ["product", "key"], unique=True)
    op.create_index("product_keys_peer", "product_keys", ["peer_id"], unique=False)
    op.create_table(
        "plans",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("request", sa.Text(), nullable=False),
        sa.Column("repairs", sa.Integer(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("outcome", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["id"],
            ["hosts.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "product_turns",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("turn_id", sa.Integer(), nullable=True),
        sa.Column("changed", sa.Integer(), nullable=True),
        sa.Column("toolless", sa.Integer(), nullable=True),
        sa.Column("recap_due", sa.Integer(), nullable=True),
        sa.Column("doubted_until", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["id"],
            ["peers.id"],
        ),
        sa.ForeignKeyConstraint(
            ["turn_id"],
            ["turns.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "permission_requests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("run_id", sa.Integer(), nullable=False),
        sa.Column("call", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("asked_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_id"],
            ["runs.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "permission_requests_asked",
        "permission_requests",
        ["expires_at"],
        unique=False,
        sqlite_where=sa.text("state = 'asked'"),
    )
    op.create_index("permission_requests_call", "permission_requests", ["run_id", "call"], unique=True)
    op.add_column("goals", sa.Column("author", sa.Text(), nullable=True))
    op.add_column("goals", sa.Column("consent", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("model_id", sa.Integer(), nullable=True))
    op.add_column("hosts", sa.Column("goal_id", sa.Integer(), nullable=True))
    op.add_column("hosts", sa.Column("pool", sa.Text(), nullable=True))
    op.create_index("hosts_pool", "hosts", ["pool"], unique=False, sqlite_where=sa.text("pool IS NOT NULL"))
    op.add_column("hosts", sa.Column("allow", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("runner", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("available", sa.Text(), nullable=True))
    op.add_column("hosts", sa.Column("problem", sa.Text(), nullable=True))
    op.add_column("messages", sa.Column("depth", sa.Integer(), nullable=True))
    op.add_column("messages", sa.Column("wake", sa.Text(), nullable=True))
    op.add_column("peers", sa.Column("shared", sa.Integer(), nullable=True))
    op.add_column("peers", sa.Column("inherited_name", sa.Text(), nullable=True))
    op.add_column("peers", sa.Column("depth", sa.Integer(), nullable=True))
    op.add_column("resource_requests", sa.Column("tool", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("runner", sa.Text(), nullable=True))
    op.add_column("runs", sa.Column("model", sa.Integer(), nullable=True))
    op.add_column("runs", sa.Column("failure", sa.Text(), nullable=True))
    op.add_column("tasks", sa.Column("runner", sa.Text(), nullable=True))
    op.create_index(
        "tasks_runner", "tasks", ["team_id", "runner"], unique=False, sqlite_where=sa.text("runner IS NOT NULL")
    )
