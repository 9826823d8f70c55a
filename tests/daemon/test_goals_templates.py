from probes import refused

FIX = """\
---
arguments: {times: 20}
criteria: ["{{test}} passes {{times}} times"]
tokens: 500
time: 1h
---
Fix {{test}}.
"""


def write(folder, name, text):
    (folder / "goals").mkdir(parents=True, exist_ok=True)
    (folder / "goals" / f"{name}.md").write_bytes(text if isinstance(text, bytes) else text.encode())


def test_a_workspaces_template_wins_once_it_is_trusted_and_only_as_it_was_trusted(roost):
    peer = roost.connect("builder")
    write(roost.home, "fix", "From the home: {{test}}")
    write(roost.project / ".roost", "fix", "\ufeff" + FIX.replace("\n", "\r\n"))
    assert "roost trust" in roost.json("goals", "add", "--template", "fix", "test=log", "in")["reason"]
    with refused("QUEUE_EMPTY"):
        peer.next_goal()

    roost.run("trust")

    goal = peer.next_goal()
    assert (goal.objective, goal.criteria) == ("Fix log in.", ["log in passes 20 times"])
    assert (goal.token_budget, goal.time_budget, goal.reason) == (500, 3600, None)
    peer.cancel_goal()
    id = peer.add_goal("fix", template={"test": "logout"}).id
    write(roost.project / ".roost", "fix", FIX + "And more.")
    with refused("QUEUE_EMPTY"):
        peer.next_goal()
    assert "roost trust" in peer.goal(id).reason
    (roost.project / ".roost/goals/fix.md").unlink()
    assert peer.next_goal().objective == "From the home: logout"


def test_a_broken_template_stays_queued_with_its_error_and_undoes_no_completion(roost):
    peer = roost.connect("builder")
    broken = {
        "closing": "---\ntokens: 5\nBody",
        "colour": "---\ncolour: red\n---\nBody",
        "name=VALUE": "Greet {{name}}",
        "time": "---\ntime: soon\n---\nBody",
        "UTF-8": b"\xff\xfe",
        "t5.md": "---\ncriteria: [\n---\nBody",
        "t6.md": "",
        "as shell again": "---\narguments: {x: a}\nverify: echo {{x}} | sh\n---\nBody",
        "double quotes": "---\narguments: {x: a}\nverify: A={{x}}; ls $A\n---\nBody",
    }
    first = peer.add_goal("first").id
    for number, text in enumerate(broken.values()):
        write(roost.home, f"t{number}", "Sound for now")
        peer.add_goal(f"t{number}", template={})
        write(roost.home, f"t{number}", text)
    last = peer.add_goal("last").id
    with refused("NOT_FOUND"):
        peer.add_goal("../absent", template={})
    peer.next_goal(keep_working=True)

    assert peer.complete_goal().next.id == last

    assert peer.goal(first).status == "complete"
    for goal, cause in zip(peer.goals()[:-1], broken, strict=True):
        assert goal.status == "queued"
        assert cause in goal.reason
    write(roost.home, "t0", "Mended")
    assert peer.complete_goal().next.objective == "Mended"


def test_an_argument_stays_one_word_of_text_in_a_check(roost):
    peer = roost.connect("builder")
    check = """printf '%s|' {{x}} "<{{x}}>" '<{{x}}>' "it's" {{x}} > seen"""
    write(roost.home, "echo", f"---\nverify: |\n  {check}\n---\nEcho {{{{x}}}}")

    for text in ("a  b *", "it's", 'say "hi"', "$(touch ran)", "`touch ran`", "'; touch ran; '", "\\", "{{x}}", ""):
        peer.add_goal("echo", template={"x": text})
        peer.next_goal()
        assert peer.complete_goal().receipt.kind == "verified"
        assert (roost.project / "seen").read_text() == f"{text}|<{text}>|<{text}>|it's|{text}|"
    assert not (roost.project / "ran").exists()
