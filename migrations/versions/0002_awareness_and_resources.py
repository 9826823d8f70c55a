"""Claims, edits, followed HEADs, resources and their requests."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "claims",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("stem", sa.Text(), nullable=False),
        sa.Column("automatic", sa.Integer(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "claims_expiring", "claims", ["expires_at"], unique=False, sqlite_where=sa.text("expires_at IS NOT NULL")
    )
    op.create_index("claims_peer", "claims", ["peer_id", "workspace", "path"], unique=True)
    op.create_index("claims_stem", "claims", ["project_id", "stem"], unique=False)
    op.create_table(
        "edits",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.Text(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.Column("base", sa.Text(), nullable=True),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("shelved", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("edits_path", "edits", ["project_id", "path"], unique=False)
    op.create_index("edits_peer", "edits", ["peer_id", "workspace", "at"], unique=False)
    op.create_index("edits_workspace", "edits", ["workspace"], unique=False)
    op.create_table(
        "heads",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("branch", sa.Text(), nullable=True),
        sa.Column("commit", sa.Text(), nullable=True),
        sa.Column("read_at", sa.Float(), nullable=False),
        sa.Column("mover_id", sa.Integer(), nullable=True),
        sa.Column("mover_at", sa.Float(), nullable=True),
        sa.Column("mover_commits", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["mover_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("heads_workspace", "heads", ["workspace"], unique=True)
    op.create_table(
        "resource_requests",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("overrides", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("is_command", sa.Integer(), nullable=False),
        sa.Column("process", sa.Text(), nullable=False),
        sa.Column("process_session", sa.Integer(), nullable=True),
        sa.Column("asked", sa.Text(), nullable=False),
        sa.Column("within", sa.Text(), nullable=False),
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("changed_at", sa.Float(), nullable=False),
        sa.Column("refusal_code", sa.Text(), nullable=True),
        sa.Column("refusal", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "resource_requests_away",
        "resource_requests",
        ["changed_at"],
        unique=False,
        sqlite_where=sa.text("state = 'away'"),
    )
    op.create_index(
        "resource_requests_live",
        "resource_requests",
        ["id"],
        unique=False,
        sqlite_where=sa.text("state IN ('waiting', 'granted')"),
    )
    op.create_table(
        "resources",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("capacity", sa.Integer(), nullable=True),
        sa.Column("pool", sa.Text(), nullable=True),
        sa.Column("env", sa.Text(), nullable=True),
        sa.Column("controller_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(
            ["controller_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("resources_name", "resources", ["name", "project_id"], unique=True)
    op.create_table(
        "pool_uses",
        sa.Column("resource_id", sa.Integer(), nullable=False),
        sa.Column("workspace", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["resources.id"],
        ),
        sa.PrimaryKeyConstraint("resource_id", "workspace", "value"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "resource_needs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("request_id", sa.Integer(), nullable=False),
        sa.Column("resource_id", sa.Integer(), nullable=False),
        sa.Column("units", sa.Integer(), nullable=False),
        sa.Column("approved", sa.Integer(), nullable=False),
        sa.Column("values", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["request_id"],
            ["resource_requests.id"],
        ),
        sa.ForeignKeyConstraint(
            ["resource_id"],
            ["resources.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("resource_needs_request", "resource_needs", ["request_id"], unique=False)
    op.create_table(
        "told",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("peer_id", sa.Integer(), nullable=False),
        sa.Column("claim_id", sa.Integer(), nullable=True),
        sa.Column("edit_id", sa.Integer(), nullable=True),
        sa.Column("fact", sa.Text(), nullable=False),
        sa.Column("request_key", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["claim_id"], ["claims.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["edit_id"], ["edits.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["peer_id"],
            ["peers.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("told_claim", "told", ["claim_id"], unique=False)
    op.create_index("told_edit", "told", ["edit_id"], unique=False)
    op.create_index("told_fact", "told", ["peer_id", "fact"], unique=True)
    op.add_column("peers", sa.Column("doing", sa.Text(), nullable=True))
    op.add_column("peers", sa.Column("model", sa.Integer(), nullable=True))
