"""How far each hook has followed the log, and what hooks have caused."""

from sqlalchemy import Index, case, func, select

from .database import Query, Value, Write, param
from .events import EventRecord, events
from .records import Record, column, table


class FollowerRecord(Record):
    """How far one hook has followed the event log."""

    id: int = column(primary_key=True)
    project_id: int | None = column("projects.id")  # null for a user's hook, which follows every project
    name: str = column()
    workspace: str | None = column()  # where a project's hook was found
    cursor: int = column()
    dropped: int = column()
    process: str | None = column()  # the process of the hook's command, while that runs
    marker: str | None = column()  # that command's ROOST_RUN


followers = table("hook_followers", FollowerRecord, sqlite_autoincrement=True)


class HookProcessRecord(Record):
    """A process that a hook started."""

    process: str = column(primary_key=True)
    at: float = column()


processes = table("hook_processes", HookProcessRecord, sqlite_with_rowid=False)


class CausedEventRecord(Record):
    """An event that a hook caused."""

    seq: int = column(primary_key=True)
    made: str | None = column()  # the id of the message or goal that the event brought about


caused = table("hook_caused", CausedEventRecord)
Index("hook_caused_made", caused.c.made, sqlite_where=caused.c.made.is_not(None))
_event = events.c

FOLLOWERS = Query(FollowerRecord, followers.select())
NAMED = Query(FollowerRecord, followers.select().where(followers.c.name == param("name")))
DROP_FOLLOWER = Write(followers.delete().where(followers.c.id == param("id")))

PROCESSES = Query(HookProcessRecord, processes.select().where(processes.c.at > param("since")).order_by(processes.c.at))
ADD_PROCESS = Write(processes.insert().prefix_with("OR IGNORE").values(process=param("process"), at=param("at")))
DROP_PROCESS = Write(processes.delete().where(processes.c.process == param("process")))

_made = case((_event.type.in_(("message_sent", "goal_added")), func.json_extract(_event.data, "$.id")))
MARK_CAUSED = Write(
    caused.insert()
    .prefix_with("OR IGNORE")
    .from_select(["seq", "made"], select(_event.seq, _made).where(_event.seq > param("after")))
)
WAS_MADE = Value[int | None](select(caused.c.seq).where(caused.c.made == param("id")))
NOT_CAUSED = Query(
    EventRecord,
    events.select()
    .where(_event.seq > param("after"), _event.seq <= param("end"))
    .where(~select(caused.c.seq).where(caused.c.seq == _event.seq).exists())
    .order_by(_event.seq),
)
