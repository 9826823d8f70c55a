"""Calls to a model over real HTTP, in each wire formats.

Most go through the interface that the agent's loop uses, in this process, so that each library is imported once.
"""

import json
import socket
import time
from email.utils import formatdate

import pytest
import trio

from roost.peers import RoostError
from roost.peers.agent.keys import Keys
from scripted.caller import CAPPED, HELLO, TOOLS, Caller, every_format, resolve
from scripted.script import Answer, Call, Fail, Say, Shell
from scripted.server import Model

KEY = "dummy-key-for-the-scripted-model"
AT_ONCE = {"Retry-After": "0"}


@pytest.fixture
def caller(tmp_path):
    with Model() as server:
        yield Caller(server, tmp_path)


@pytest.fixture
def waits(monkeypatch):
    """The waits between attempts, but for those of no time, which are noted instead of waited."""
    noted = []

    async def note(seconds):
        noted.extend([seconds] if seconds else [])
        await trio.lowlevel.checkpoint()

    monkeypatch.setattr(trio, "sleep", note)
    return noted


def test_a_preset_and_a_model_are_enough_and_its_key_stays_with_its_address():
    def first(name, **own):
        found = resolve(provider=name, providers={name: {"model": "m", **own}})[0]
        return found["base_url"], found["api_key_env"], found["api_format"]

    assert first("openai") == ("https://api.openai.com/v1", "OPENAI_API_KEY", "openai-responses")
    assert first("anthropic") == ("https://api.anthropic.com", "ANTHROPIC_API_KEY", "anthropic")
    assert first("openrouter") == ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openai-compatible")
    assert first("ollama") == ("http://127.0.0.1:11434/v1", None, "openai-compatible")
    assert resolve(provider="llama.cpp")[0]["base_url"] == "http://127.0.0.1:8080/v1"
    assert first("second", preset="anthropic") == first("anthropic")
    for name in ("openai", "anthropic", "openrouter"):
        assert first(name, base_url="http://127.0.0.1:9")[1] is None
        assert first(name, base_url="http://127.0.0.1:9", api_key_env="MINE")[1] == "MINE"
    for config, step in (
        ({}, "provider NAME"),
        ({"provider": "ollama"}, "ollama.model"),
        ({"provider": "x"}, "x.base_url"),
    ):
        with pytest.raises(RoostError, match=f"roost config set .*{step}"):
            resolve(**config)


def test_a_model_is_named_by_itself_its_provider_or_an_alias_and_prices_are_for_one_model():
    priced = {"model": "big", "aliases": {"haiku": "small"}, "prices": {"input": 1, "output": 2}}
    config = {"provider": "openai", "providers": {"openai": priced, "ollama": {"model": "own"}}}

    def named(model, *fallbacks):
        found = resolve(model, fallback_models=list(fallbacks), **config)
        return [(each["provider"], each["model"], bool(each["prices"])) for each in found]

    assert named(None) == named("inherit") == named("sonnet", "big") == [("openai", "big", True)]
    assert named("haiku", "ft:big:1", "ollama", "ollama:qwen3:8b") == [
        ("openai", "small", False),
        ("openai", "ft:big:1", False),
        ("ollama", "own", False),
        ("ollama", "qwen3:8b", False),
    ]


@every_format
async def test_split_parallel_and_malformed_calls_arrive_whole_on_one_connection(caller, wire):
    caller.use(wire)
    text = "Grüße 🐦\u2028twice\n\ndata: no"
    steps = [Say(text), Shell("echo 'é'"), Call("search", '{"pattern": "unclosed'), Call("list_peers", "")]
    for split in (None, 1, 7):
        done = await caller.ask(Answer(steps, split=split))
        assert (done.stop, done.message["text"], "".join(caller.texts)) == ("tools", text, text)
        assert [(call["name"], call["arguments"]) for call in done.message["calls"]] == [
            ("run_command", json.dumps({"command": "echo 'é'"})),
            ("search", '{"pattern": "unclosed'),
            ("list_peers", "{}"),
        ]
    assert len({request.port for request in caller.requests}) == 1

    too_long = await caller.ask(Answer(steps, stop=CAPPED[wire]))
    assert (too_long.stop, too_long.message.get("calls")) == ("length", None)
    refused = await caller.ask(Answer(steps, stop="refusal" if wire == "anthropic" else "content_filter"))
    assert (refused.stop, refused.message.get("calls")) == ("refusal", None)
    last = await caller.ask(steps, may_call_tools=False)
    assert (last.stop, last.message.get("calls")) == ("end", None)
    assert caller.requests[-1].body["tool_choice"] in ("none", {"type": "none"})


@every_format
async def test_a_stream_without_its_stop_reason_is_a_failed_attempt(caller, wire, waits):
    caller.use(wire, retries=6)
    half = [Say("half"), Shell("rm -r build")]
    broken = [Answer(half, fault=fault) for fault in ("cut", "end", "error", "garbage", "cut", "cut")]

    done = await caller.ask(*broken, Say("whole"))

    assert (done.message, caller.texts) == ({"role": "assistant", "text": "whole"}, ["whole"])
    assert len(caller.retries) == 6
    assert len(caller.reports) == len(caller.requests) == 7
    assert all(0.75 * most <= wait <= most for wait, most in zip(waits, (0.5, 1, 2, 4, 8, 8), strict=True))

    caller.use(wire, retries=0, stall_seconds=0.2)
    assert "stalled" in str(await caller.failure(Answer(half, fault="stall")))

    caller.use(wire)
    caller.answers[:], before = [Answer(half, fault="stall")], len(caller.reports)
    with trio.CancelScope() as scope:
        await caller.models.complete("", HELLO, TOOLS, on_text=lambda _: scope.cancel(), on_retry=print, meter=caller)
    assert len(caller.reports) == before + 1, "an interrupted request still counts"


@every_format
async def test_retry_after_is_honoured_and_each_attempt_is_under_the_budget(caller, wire, waits):
    caller.use(wire, retries=5)
    asked = [
        {"Retry-After": "7"},
        {"Retry-After": "1", "Retry-After-Ms": "250"},
        {"Retry-After": formatdate(0, usegmt=True)},
        {"Retry-After": "nan"},
    ]
    await caller.ask(*(Fail(status, "later", each) for status, each in zip((429, 503, 529, 429), asked, strict=True)))
    assert waits == [7, 0.25, pytest.approx(3.5, abs=0.5)]
    assert caller.reports == [0, 0, 0, 0, 110]
    assert len(caller.requests) == 5

    error = await caller.failure(Fail(429, "later", {"Retry-After": formatdate(time.time() + 7200, usegmt=True)}))
    assert (error.kind, round(error.reset_in / 3600)) == ("limit", 2)

    caller.allowed = len(caller.requests) + 2
    with pytest.raises(RoostError, match="No more requests"):
        await caller.ask(*[Fail(429, "later", AT_ONCE)] * 3)
    assert len(caller.requests) == caller.allowed


@every_format
async def test_fallbacks_follow_the_retries_and_errors_say_what_kind_they_are(caller, wire, waits):
    other = "anthropic" if wire != "anthropic" else "openai-compatible"
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        others = {
            "down": {"base_url": f"http://127.0.0.1:{unheard.getsockname()[1]}", "model": "m", "retries": 0},
            "spare": {"base_url": caller.server.url, "model": "small", "api_format": other},
        }
        keyed = {"api_key_env": "MINE", "environment": {"MINE": KEY}}
        caller.use(wire, retries=1, fallbacks=["down", "spare"], others=others, **keyed)
        await caller.ask(Fail(500, "oops"), Fail(500, "oops"))
        assert "cannot connect" in caller.retries[-1]
        await caller.ask()
    sent = [(request.body["model"], KEY in str(request.headers)) for request in caller.requests]
    assert sent == [("big", True), ("big", True), ("small", False), ("small", False)]

    caller.use(wire, fallbacks=["small"])
    assert (await caller.failure(Fail(400, "prompt is too long: 9 tokens > 8 maximum"))).kind == "context"
    caller.use(wire)
    for status, kind in ((401, "auth"), (402, "limit"), (404, "other")):
        error = await caller.failure(Fail(status, "the reason"))
        assert error.kind == kind
        assert f"own:big: the reason (HTTP {status})" in str(error)


@every_format
async def test_usage_and_cost_come_from_the_provider_then_the_settings_then_the_price_list(caller, wire):
    usage = {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": 900}}
    if wire == "openai-responses":
        usage = {"input_tokens": 1000, "output_tokens": 10, "input_tokens_details": {"cached_tokens": 900}}
    if wire == "anthropic":
        cache = {"cache_read_input_tokens": 900, "cache_creation_input_tokens": 60}
        usage = {"input_tokens": 40, "output_tokens": 10, **cache}

    async def used(usage):
        done = await caller.ask(Answer([Say("hi")], usage=usage))
        return done.input_tokens, done.tokens, done.cost_usd

    caller.use(wire)
    assert await used(usage) == (1000, 110, None)
    caller.use(wire, prices={"input": 10, "output": 100, "cache_read": 1})
    assert await used(usage) == (1000, 110, pytest.approx(0.0029))
    assert await used(False) == (None, None, None)
    if wire != "anthropic":
        assert await used(usage | {"cost": 0.5}) == (1000, 110, 0.5)
        own_key = {"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 10}}
        assert await used(usage | own_key) == (1000, 110, 10.5)

    # Claude Haiku 4.5 lists $1 for input, $5 for output, $0.10 for a cache's reads and $1.25 for its writes.
    fresh = 40 + 60 * 1.25 if wire == "anthropic" else 100
    caller.use(wire, model="claude-haiku-4-5-20251001")
    assert await used(usage) == (1000, 110, pytest.approx((fresh + 900 * 0.1 + 10 * 5) / 1e6))
    caller.use(wire, model="claude-haiku-4-5", prices={"output": 500})
    assert await used(usage) == (1000, 110, pytest.approx((fresh + 900 * 0.1 + 10 * 500) / 1e6))
    caller.use(wire, model="gpt-oss-20b", preset="llamacpp")
    assert await used(usage) == (1000, 110, 0)


@every_format
async def test_only_the_configured_key_is_sent_and_only_to_its_endpoint(caller, wire, monkeypatch):
    ambient = dict.fromkeys(
        ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY"), "ambient"
    )
    ambient |= {f"{name}_CUSTOM_HEADERS": "Authorization: ambient\nX-Own: ambient" for name in ("OPENAI", "ANTHROPIC")}
    with Model() as elsewhere:
        ambient |= dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "HTTP_PROXY", "ALL_PROXY"), elsewhere.url)
        for name, value in ambient.items():
            monkeypatch.setenv(name, value)
        caller.use(wire, environment=ambient, preset="anthropic" if wire == "anthropic" else "openai")
        await caller.ask()
        assert "authorization" not in caller.requests[-1].headers

        caller.use(wire, environment=ambient | {"MINE": KEY}, api_key_env="MINE", retries=1)
        error = await caller.failure(Fail(503, f"no {KEY}", AT_ONCE), Fail(401, f"{'x' * 480} {KEY} is wrong"))
        assert caller.requests[-1].headers["authorization"] == f"Bearer {KEY}"
        assert KEY[:9] not in f"{error!r} {caller.retries}"
        await caller.failure(Fail(307, "moved", {"Location": f"{elsewhere.url}/v1/messages"}))

        assert "ambient" not in str([request.headers for request in caller.requests])
        assert elsewhere.requests == []

    for environment, words in (({}, "MINE is not set"), ({"MINE": f"{KEY}\nmore"}, "Copy the key again")):
        caller.use(wire, environment=environment, api_key_env="MINE")
        assert words in str(await caller.failure())


def test_a_file_of_keys_must_be_private_and_the_environment_comes_first(tmp_path):
    file = tmp_path / ".env"
    file.write_bytes(f"\ufeffOPENAI_API_KEY={KEY}\r\n# mine\r\nexport MINE='a${{B}}c'\r\nBOTH=file\r\n".encode())
    for mode in (0o644, 0o640, 0o602):
        file.chmod(mode)
        with pytest.raises(RoostError, match=f"chmod 600 {file}"):
            Keys(tmp_path, {})
    file.chmod(0o600)

    keys = Keys(tmp_path, {"BOTH": "environment", "MINE": ""})

    assert [keys.get(name) for name in ("OPENAI_API_KEY", "MINE", "BOTH", "NONE")] == [
        KEY,
        "a${B}c",
        "environment",
        None,
    ]
    assert keys.redact(f"it is {KEY}.") == "it is [redacted]."


def test_a_key_from_the_file_reaches_the_provider_and_nothing_else(roost):
    def script(request):
        if len(model.requests) == 1:
            return Fail(429, f"Too many requests with {KEY}", AT_ONCE)
        if len(model.requests) == 2:
            return Answer([Say("half"), Shell("touch half")], fault="cut")
        return Say("whole") if request.text("result") else [Shell(f"touch ran {KEY}"), Shell("env | rev")]

    with Model(script) as model:
        roost.home.mkdir(mode=0o700)
        own = {"base_url": model.url, "model": "big", "api_key_env": "MINE"}
        config = {"provider": "own", "providers": {"own": own, "unused": {"api_key_env": "THEIRS"}}}
        (roost.home / "config.json").write_text(json.dumps(config | {"permissions": {"mode": "unrestricted"}}))
        (file := roost.home / ".env").write_text(f"MINE={KEY}\n")
        file.chmod(0o644)
        refused = roost.run("ask", "hello", status=1)
        assert f"chmod 600 {file}" in refused.stderr
        assert model.requests == []
        assert roost.json("goals", "add", f"Use {KEY}")["objective"] == "Use [redacted]"
        file.chmod(0o600)
        assert KEY not in roost.run("config", "set", "providers.own.api_key_env", KEY, status=1).stderr

        others = {"THEIRS": "another-dummy-key", "OPENAI_API_KEY": "a-third-dummy-key"}
        done = roost.json("ask", f"hello {KEY}", "--system-prompt", f"Use {KEY}", env=others)

    assert (done["text"], done["usage"]["requests"]) == ("whole", 4)
    assert list(roost.project.iterdir()) == [], "neither a cut call ran, nor one that held the key"
    assert {request.headers["authorization"] for request in model.requests} == {f"Bearer {KEY}"}
    inherited = model.requests[-1].text("result")[::-1]
    assert "LANG=" in inherited
    assert "dummy-key" not in inherited
    kept = [path for path in roost.home.rglob("*") if path.is_file() and path != file]
    assert [path for path in kept if b"dummy-key" in path.read_bytes()] == []
