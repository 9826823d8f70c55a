"""Secrets stay out of logs, the database, listings and prompts, and their mark never replaces them."""

import json
import os
import random
import sys

from hands import hands
from own_model import use_model
from roost.peers.redaction import Secrets
from scripted.script import Say
from scripted.server import Model
from teammates import configure, prompt
from workloads import team_file

SECRETS = {
    "GH_PAT": "hush-personal-access",
    "MYSQL_PWD": 'hush"my\\sql',
    "aws_secret_access_key": "hush/aws+key",
    "DATABASE_URL": "postgres://app:hush%21password@db/app",
    "CACHE": "redis://:hush@cache",
    "JDBC": "jdbc:postgresql://db/app?user=app&password=hush-jdbc",
    "SIGNING_KEY": "hush-first-line\nhush-second-line",
    "OFFICE": "hush-of-a-provider",
    "IN_HOUSE": "hush-by-a-setting",
}
PLAIN = {"SHORT_TOKEN": "seven77", "HOMEPAGE": "https://example.com:8080/a@b", "REMOTE": "ssh://git@example.com/a"}
SETTINGS = {"shell": {"env": {"exclude": ["IN_*"]}}}


def stored(roost):
    return b"".join(file.read_bytes() for file in roost.home.rglob("*") if file.is_file())


def test_a_tasks_secrets_reach_neither_its_log_nor_the_database_nor_the_next_model(roost):
    (roost.project / "leak.py").write_text(
        "import json, os\n"
        "print(json.dumps(dict(os.environ)), 'hush%21password', 'hush!password', flush=True)\n"
        "for byte in os.environb[b'GH_PAT']: os.write(1, bytes([byte]))\n"
    )
    with Model(lambda request: Say("Read.")) as model:
        provider = {"base_url": f"{model.url}/v1", "model": "scripted", "api_key_env": "OFFICE"}
        use_model(roost, model, providers={"own": provider}, **SETTINGS)
        line = f"{sys.executable} leak.py; env; echo $SHORT_TOKEN $HOMEPAGE $REMOTE $PWD $GH_PAT; printf h"
        file = team_file(roost, "t", a=line, b={"prompt": "Sum up.", "after": ["a"], "runner": "roost"})
        roost.run("team", "run", file, "--no-worktrees", env=SECRETS | PLAIN)
        last_lines = f"{' '.join(PLAIN.values())} {roost.project} [redacted]\nh"
        assert json.dumps(last_lines)[1:-1] in model.requests[0].text("user")
        assert "hush" not in model.requests[0].text("user")
    assert last_lines.encode() in stored(roost)
    assert b"hush" not in stored(roost)


def test_a_checks_output_and_a_products_words_lose_their_secrets(roost):
    configure(roost, **SETTINGS)
    goal = roost.json("goals", "add", "Pass", "--verify", "echo $GH_PAT $IN_HOUSE; false")
    refusal = roost.error("goals", "complete", goal["id"], env=SECRETS)["message"]
    assert "[redacted] [redacted]" in refusal

    halves = (["say", "It is hush-pers"], ["say", "onal-access."])
    file = team_file(roost, "t", t=prompt(*halves))
    roost.run("team", "run", file, "--allow", "edits", env=SECRETS, status=None)
    assert roost.connect("me").wait_team("t").tasks[0].output.startswith("It is [redacted].")


def test_the_secrets_in_a_projects_dotenv_files_are_hidden_too(roost):
    (api := roost.project / "apps/api").mkdir(parents=True)
    (api / ".env.local").write_text("DATABASE_URL=postgres://app:hush-4567@db/app\nDB_PASSWORD=postgres\n")
    (roost.project / ".env").write_bytes(
        b'\xef\xbb\xbfexport API_TOKEN="hush-0123"\r\nbroken \xff\r\nHOST=db-12345\r\n'
    )
    (roost.project / ".env.example").write_text("API_TOKEN=example-123\n")
    os.mkfifo(roost.project / ".env.piped")
    line = "grep -rah = . --exclude-dir=.git"
    roost.run("team", "run", team_file(roost, "t", a=line), "--no-worktrees")
    goal = roost.json("goals", "add", "Pass", "--verify", f"{line}; false")
    outputs = [roost.run("tasks", "logs", "t", "a").stdout, roost.error("goals", "complete", goal["id"])["message"]]
    with hands(roost, {}, allow=["all"]) as agent:
        outputs.append(agent.run(line))
    for output in outputs:
        assert "hush" not in output
        assert all(kept in output for kept in ("[redacted]", "PASSWORD=postgres", "db-12345", "example-123"))


def test_a_stream_is_redacted_alike_wherever_it_is_split():
    secrets = Secrets({"A_TOKEN": "abababab", "B_TOKEN": "ababababcdé", "C_TOKEN": "xxxxxxxy"})
    chance = random.Random(0)
    for _ in range(500):
        data = "".join(chance.choices(["abababab", "cdé", "ab", "xxxxxxx", "y", " "], k=12)).encode()
        shown, held, rest = b"", b"", data
        while rest:
            size = chance.randint(1, 9)
            now, held = secrets.redact_so_far(held + rest[:size])
            shown, rest = shown + now, rest[size:]
        assert shown + secrets.redact_bytes(held) == secrets.redact_bytes(data)
        assert b"abababab" not in shown and b"xxxxxxxy" not in shown


def test_the_agent_lacks_secret_variables_and_never_writes_their_mark_back(roost, monkeypatch):
    for name, value in (SECRETS | PLAIN).items():
        monkeypatch.setenv(name, value)
    source = f'KEY = "{SECRETS["GH_PAT"]}"\nDEBUG = 0\n'
    (file := roost.project / "local.py").write_text(source)
    with hands(roost, {"shell": {"env": {"include": ["MYSQL_PWD"]}}}, allow=["all"]) as agent:
        assert agent.run("echo '[redacted]' > early.txt") == "[roost: exit status 0]"
        inherited = agent.run("env")
        assert [name for name in (*SECRETS, *PLAIN) if f"\n{name}=" in f"\n{inherited}"] == [
            *("MYSQL_PWD", "OFFICE", "IN_HOUSE", "HOMEPAGE", "REMOTE")
        ]
        assert "MYSQL_PWD=[redacted]\n" in inherited
        shown = agent.read("local.py")
        assert shown == 'KEY = "[redacted]"\nDEBUG = 0\n'
        attempts = [
            agent.write("local.py", shown.replace("0", "1")),
            agent.write("local.py", "KEY='[redacted]'"),
            agent.write("copy.py", shown),
            agent.edit("local.py", shown, "DEBUG = 1"),
            agent.run(f"cat > local.py <<'END'\n{shown}END"),
        ]
        assert [said for said in attempts if "stands for a secret" not in said] == []
        assert file.read_text() == source
        assert agent.edit("local.py", "DEBUG = 0", "DEBUG = 1") == "Wrote local.py."
        assert agent.write("notes.md", "Logs show [redacted] for a key.") == "Wrote notes.md."
    assert file.read_text() == source.replace("DEBUG = 0", "DEBUG = 1")


def test_listed_settings_hide_their_secrets_and_the_mark_cannot_be_set(roost):
    command = ["serve", "--api-key", "hush1", "--token=/hush2&hush", "postgres://app:hu$h&3@db/app", "--port", "80"]
    servers = {
        "a": {"command": command, "env": {"GH_PAT": "hush4", "REGION": "north"}},
        "b": {"url": "https://example.com/mcp?api_key=hush5", "token_env": "B_BEARER"},
    }
    variables = {"set": {"DB": "mysql://root:hush6@db", "B_BEARER": "hush7"}}
    configure(roost, mcp=servers, shell={"env": variables}, checks={"db": "MYSQL_PWD=hush8 make check"})
    for words in (["config"], ["config", "list", "--json"], ["settings"], ["settings", "mcp"]):
        printed = roost.run(*words).stdout
        assert "hush" not in printed and "hu$h" not in printed
    listed = {each["key"]: each["value"] for each in roost.json("config", "list")}
    assert (listed["mcp.a.env.REGION"], listed["mcp.b.token_env"]) == ("north", "B_BEARER")
    assert listed["mcp.a.command"][-3:] == ["postgres://app:[redacted]@db/app", "--port", "80"]

    refusal = roost.error("config", "set", "mcp.a.command", json.dumps(listed["mcp.a.command"]))
    assert "stands for a secret" in refusal["message"]
    assert roost.json("config", "get", "mcp.a.command")["value"] == command
    assert roost.connect("model", model=True).setting("mcp.a.env.GH_PAT").value == "[redacted]"
