"""How far each hook has followed the log, and what hooks have caused."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, case, func, select

from .database import Query, metadata, param
from .events import events

followers = Table(
    "hook_followers",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id")),  # null for the user's own, which follows every project
    Column("name", Text, nullable=False),
    Column("workspace", Text),  # where a project's was found
    Column("cursor", Integer, nullable=False),
    Column("dropped", Integer, nullable=False),
    Column("process", Text),  # of the command that is running
    Column("marker", Text),  # that command's ROOST_RUN
    sqlite_autoincrement=True,
)
processes = Table(
    "hook_processes",
    metadata,
    Column("process", Text, primary_key=True),
    Column("at", Float, nullable=False),
    sqlite_with_rowid=False,
)
caused = Table(
    "hook_caused",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("made", Text),  # the id of the message or goal that the event brought about
)
Index("hook_caused_made", caused.c.made, sqlite_where=caused.c.made.is_not(None))
_event = events.c

FOLLOWERS = Query(followers.select())
NAMED = Query(followers.select().where(followers.c.name == param("name")))
DROP_FOLLOWER = Query(followers.delete().where(followers.c.id == param("id")))

PROCESSES = Query(processes.select().where(processes.c.at > param("since")).order_by(processes.c.at))
ADD_PROCESS = Query(processes.insert().prefix_with("OR IGNORE").values(process=param("process"), at=param("at")))
DROP_PROCESS = Query(processes.delete().where(processes.c.process == param("process")))

_made = case((_event.type.in_(("message_sent", "goal_added")), func.json_extract(_event.data, "$.id")))
MARK_CAUSED = Query(
    caused.insert()
    .prefix_with("OR IGNORE")
    .from_select(["seq", "made"], select(_event.seq, _made).where(_event.seq > param("after")))
)
WAS_MADE = Query(select(caused.c.seq).where(caused.c.made == param("id")))
NOT_CAUSED = Query(
    events.select()
    .where(_event.seq > param("after"), _event.seq <= param("end"))
    .where(~select(caused.c.seq).where(caused.c.seq == _event.seq).exists())
    .order_by(_event.seq)
)
