"""The conversations of Roost's own agent, and where each of its runs stands."""

from sqlalchemy import Column, Float, ForeignKey, Index, Integer, Table, Text, exists, select

from .database import Query, metadata, param
from .runs import runs, unfinished

conversations = Table(
    "conversations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project_id", ForeignKey("projects.id"), nullable=False),
    Column("host_id", ForeignKey("hosts.id")),  # the latest that held it; null for a task's, a goal's or a sub-agent's
    Column("client", Text),  # the process with which that host ends
    Column("goal_id", ForeignKey("goals.id")),  # the latest that it worked on
    Column("title", Text),
    Column("agent", Text),
    Column("model", Text),
    Column("system", Text),
    Column("append_system", Text),
    Column("after_id", Integer, nullable=False),  # the messages up to this one were replaced
    Column("context_tokens", Integer),  # as last reported
    Column("updated_at", Float, nullable=False),
)
_conversation = conversations.c
Index("conversations_host", _conversation.host_id, sqlite_where=_conversation.host_id.is_not(None))
Index("conversations_goal", _conversation.goal_id, sqlite_where=_conversation.goal_id.is_not(None))

messages = Table(
    "conversation_messages",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("body", Text, nullable=False),
    Index("conversation_messages_conversation", "conversation_id"),
)

inputs = Table(
    "conversation_inputs",  # what the person has said, until the agent has it
    metadata,
    Column("id", Integer, primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("text", Text, nullable=False),
)

loops = Table(
    "agent_loops",
    metadata,
    Column("id", ForeignKey("runs.id"), primary_key=True),
    Column("conversation_id", ForeignKey("conversations.id"), nullable=False),
    Column("output_schema", Text),
    Column("tools", Text),  # JSON: its definition's, less what its lead lacks
    Column("context_window", Integer),
    Column("step", Integer),  # the turns that it begins with, and gains at a time
    Column("allowance", Integer),
    Column("turns", Integer),
    Column("progressed", Integer),  # a new tool call has succeeded since the allowance last grew
    Column("denials", Integer),  # in a row
    Column("repairs", Integer),
    Column("calling", Integer),  # a model call is in flight
    Column("status", Text),  # once it takes no more input
    Column("limit_name", Text),
    Column("text", Text),  # the last that it said
    Column("output", Text),
)

BY_HOST = Query(conversations.select().where(_conversation.host_id == param("host_id")))
_latest = conversations.select().order_by(_conversation.updated_at.desc(), _conversation.id.desc())
OF_GOAL = Query(_latest.where(_conversation.goal_id == param("goal_id")))
_begun = _latest.where(_conversation.project_id == param("project_id"), _conversation.title.is_not(None))
_was_held = _conversation.host_id.is_not(None)
LISTED = Query(_begun.where(_was_held | _conversation.goal_id.is_not(None)).limit(param("limit")))
LAST = Query(_begun.where(_was_held))
MESSAGES = Query(
    messages.select()
    .where(messages.c.conversation_id == param("id"), messages.c.id > param("after"))
    .order_by(messages.c.id)
)
LAST_MESSAGE = Query(select(messages.c.id).order_by(messages.c.id.desc()))
INPUTS = Query(inputs.select().where(inputs.c.conversation_id == param("id")).order_by(inputs.c.id))
DROP_INPUTS = Query(inputs.delete().where(inputs.c.conversation_id == param("id"), inputs.c.id <= param("last")))
_loop_of_run = exists().where(loops.c.id == runs.c.id)
IN_FLIGHT = Query(select(runs.c.id).where(unfinished, _loop_of_run.where(loops.c.calling == 1)))
LAST_RUN = Query(
    runs.select()
    .where(_loop_of_run.where(loops.c.conversation_id == param("id")), runs.c.host_id == param("host_id"))
    .order_by(runs.c.id.desc())
)
RUNNING = Query(select(runs.c.id).where(unfinished, _loop_of_run.where(loops.c.conversation_id == param("id"))))
