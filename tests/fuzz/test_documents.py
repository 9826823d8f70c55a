"""Damaged manifests, and the other files that users write."""

import json

from fuzz import hostile
from packages import package, tool

SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "default": "a", "pattern": "a", "$ref": "#"}}}
HEADERS = {
    "agents/a.md": {"name": "a", "description": "x", "tools": ["Read"], "model": "x", "maxTurns": 3, "mode": "plan"},
    "skills/a/SKILL.md": {"name": "a", "description": "x", "disable-model-invocation": False},
    "goals/a.md": {"arguments": {"x": "1"}, "criteria": ["{{x}}"], "verify": "ls {{x}}", "tokens": 5, "time": "1h"},
}
TASK = {"id": "a", "run": "x", "after": [], "resources": {"build": 1}, "retries": 1, "timeout": "1m"}
DOCUMENTS = {
    "tools/a.json": tool(parameters=SCHEMA),
    "agents/b.json": {"description": "x", "systemPrompt": "x", "tools": ["read_file"]},
    "teams/a.yaml": {"tasks": [TASK, {"id": "b", "prompt": "x", "after": "a", "agent": "a"}]},
}
SETTINGS = {
    "teams": {"max_teammates": 2},
    "resources": {"db": {"values": ["1-3"], "commands": ["make *"], "env": "DB"}},
    "permissions": {"deny": ["rm *"]},
    "providers": {"own": {"base_url": "http://model.invalid", "prices": {"input": 1}}},
    "profiles": {"slow": {"sessions.awareness": "warn"}},
}
YAML = [
    *("!!binary a", "!!set {a}", "!!omap [a]", "!!pairs [a: b]", "!!python/name:a", "!!int []", "!!null a", "!!map a"),
    *(
        "&a [*a]",
        "&a {a: *a}",
        "*a",
        "{<<: a}",
        "&a {<<: *a}",
        "{[a]: b}",
        "{? {}}",
        "{~: a}",
        '"\\ud800"',
        '"\\U99999999"',
    ),
]


def damaged(random, document, is_yaml):
    if random.random() < 0.2:
        text = json.dumps(document).encode()
        at = random.randrange(len(text))
        return text[:at] + random.choice(hostile.FRAGMENTS) + text[at + random.randrange(5) :]
    raw = random.choice(YAML).encode() if is_yaml else random.choice(hostile.FRAGMENTS)
    return json.dumps(hostile.mutated(random, document, ["RAW"] * 30)).encode().replace(b'"RAW"', raw)


def test_a_damaged_package_is_valid_or_refused_by_the_name_of_its_file(served):
    wire, folder = served.wire(name="person"), served.folder / "kit"
    package(folder, DOCUMENTS | {name: f"---\n{json.dumps(each)}\n---\nBody" for name, each in HEADERS.items()})
    every = DOCUMENTS | HEADERS | {"roost.extension.json": json.loads((folder / "roost.extension.json").read_text())}
    assert wire.call("extensions.validate", path=str(folder))["result"]["problem"] is None

    @hostile.fuzz(10)
    def _(random):
        for name, document in every.items():
            good, text = (folder / name).read_bytes(), damaged(random, document, not name.endswith(".json"))
            (folder / name).write_bytes(b"---\n%b\n---\nBody" % text if name in HEADERS else text)
            problem = wire.call("extensions.validate", path=str(folder))["result"]["problem"]
            (folder / name).write_bytes(good)
            assert "Roost failed" not in (problem or ""), text
            assert not problem or problem.startswith(name) or name == "roost.extension.json"

        for suffix in ("yaml", "json"):
            (file := served.folder / f"config.{suffix}").write_bytes(
                text := damaged(random, SETTINGS, suffix == "yaml")
            )
            answer = wire.call("hello", path=str(served.project), config=str(file))
            assert all(str(file) in each for each in answer["result"]["warnings"]), text
