"""What is sent is valid in each format, and what imitations of a format answer is understood."""

import functools
import json

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

from scripted.caller import TOOLS, Caller, every_format
from scripted.script import Answer
from scripted.server import Model


@pytest.fixture
def caller(tmp_path):
    with Model() as server:
        yield Caller(server, tmp_path)


TEXTS, IDS = st.sampled_from(["", " \n", "words", "\ud83d"]), st.sampled_from(["", "a", "b", "run.it:0", "x" * 50])
ARGUMENTS = st.sampled_from(["{}", '{"a": 1}', '{"a": NaN}', "[1]", "{oops", ""])
CALLS = st.fixed_dictionaries({"id": IDS, "name": st.sampled_from(["run_command", "", "a b"]), "arguments": ARGUMENTS})
MESSAGES = st.one_of(
    st.fixed_dictionaries({"role": st.just("user"), "text": TEXTS}),
    st.fixed_dictionaries({"role": st.just("assistant"), "text": TEXTS, "calls": st.lists(CALLS, max_size=3)}),
    st.fixed_dictionaries({"role": st.just("tool"), "text": TEXTS, "call_id": IDS}),
)


def chat_turns(body):
    """For each turn, its speaker, the ids that it answers, and its calls."""
    turns = []
    for message in body["messages"][1:]:
        calls = [
            (call["id"], call["function"]["name"], json.loads(call["function"]["arguments"]))
            for call in message.get("tool_calls", [])
        ]
        assert calls or message["content"].strip()
        if not turns or turns[-1][0] != "tool" or message["role"] == "assistant":
            turns.append((message["role"], [], calls))
        if message["role"] == "tool":
            turns[-1][1].append(message["tool_call_id"])
    return turns


def responses_turns(body):
    turns = []
    for item in body["input"]:
        is_models = item.get("role") == "assistant" or item.get("type") == "function_call"
        if not turns or is_models != (turns[-1][0] == "assistant"):
            turns.append(("assistant" if is_models else "user", [], []))
        if item.get("type") == "function_call":
            turns[-1][2].append((item["call_id"], item["name"], json.loads(item["arguments"])))
        elif item.get("type") == "function_call_output":
            turns[-1][1].append(item["call_id"])
        else:
            assert item["content"].strip()
    return turns


def anthropic_turns(body):
    for message in body["messages"]:
        blocks = message["content"]
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        assert blocks
        assert all(block["type"] == "tool_result" for block in blocks[: len(results)])
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert "tools" in body or {block["type"] for block in blocks} == {"text"}
        calls = [(block["id"], block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
        yield message["role"], results, calls


@every_format
def test_any_history_is_sent_in_a_form_that_the_provider_accepts(caller, wire):
    caller.use(wire)

    @settings(derandomize=True, database=None, deadline=None, max_examples=40)
    @given(st.lists(MESSAGES, max_size=8), st.sampled_from([TOOLS, TOOLS, []]))
    def check(history, tools):
        trio.run(functools.partial(caller.ask, history=history, tools=tools))
        turns_of = {"anthropic": anthropic_turns, "openai-responses": responses_turns}.get(wire, chat_turns)
        turns = list(turns_of(caller.requests[-1].body))

        assert [role == "assistant" for role, _, _ in turns] == [False, *[True, False] * (len(turns) // 2)]
        assert [results for _, results, _ in turns] == [[], *([call[0] for call in turn[2]] for turn in turns[:-1])]
        calls = [call for _, _, calls in turns for call in calls]
        assert len({key for key, _, _ in calls}) == len(calls)
        for key, name, arguments in calls:
            assert key.isidentifier() and len(key) <= 40 and name.isidentifier()
            assert json.dumps(arguments, allow_nan=False).startswith("{")

    check()


async def test_calls_without_an_index_or_an_id_or_with_whole_arguments_are_kept_apart(caller):
    def chunk(reason=None, **delta):
        return {"choices": [{"delta": delta, "finish_reason": reason}]}

    async def calls(wire, *events):
        caller.use(wire, retries=0)
        done = await caller.ask(Answer([], events=list(events)))
        assert done.stop == "tools"
        assert len({call["id"] for call in done.message["calls"] if call["id"]}) == len(done.message["calls"])
        return done.message["text"], [(call["name"], json.loads(call["arguments"])) for call in done.message["calls"]]

    assert await calls(
        "openai-compatible",
        chunk(content="\ud83d"),
        chunk(content="\udc26"),
        chunk(tool_calls=[{"id": "1", "function": {"name": "a", "arguments": '{"n":'}}]),
        chunk(tool_calls=[{"id": "1", "function": {"name": "a", "arguments": "1}"}}]),
        chunk(tool_calls=[{"id": "2", "function": {"name": "b", "arguments": {"n": 2}}}]),
        chunk(tool_calls=[{"index": 1, "function": {"name": "c"}}, {"index": 2, "id": "2", "function": {"name": "d"}}]),
        chunk("stop"),
    ) == ("🐦", [("a", {"n": 1}), ("b", {"n": 2}), ("c", {}), ("d", {})])
    block = {"type": "tool_use", "id": "1", "name": "a", "input": {"n": 1}}
    assert await calls(
        "anthropic",
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "something_new"},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    ) == ("", [("a", {"n": 1})])
