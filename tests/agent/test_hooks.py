"""The lifecycle hooks of Roost's own agent."""

import json
import os

from hands import DENIED, hands
from own_model import last_words
from support import BIN, wait_until

KEY = "a-dummy-key-of-a-provider"


def test_the_agents_hooks_see_its_work_without_keys_and_can_refuse_a_tool_but_not_allow_one(roost):
    out = roost.folder
    os.environ["OPENAI_API_KEY"] = KEY
    dropped = f"env -i HOME=$HOME ROOST_HOME=$ROOST_HOME {BIN}/roost"

    def before(pattern, command, **more):
        return {"on": "agent_pre_tool", "filter": {"command": pattern}, "command": command, **more}

    events = ["agent_prompt", "agent_pre_tool", "agent_post_tool", "agent_stop"]
    hooks = {
        "all": {"on": events, "command": f"env > {out}/env; cat >> {out}/all"},
        "guard": before("touch no*", "echo not that one; exit 2"),
        "crash": before("touch crash", "kill -9 $$"),
        "slow": before("touch slow", "sleep 99", timeout_seconds=0.1),
        "yes": before("mkdir *", """echo '{"decision": "approve"}'"""),
        "after": {"on": "agent_post_tool", "command": "exit 1"},
        "adder": {"on": "agent_prompt", "filter": {"prompt": "Work*"}, "command": f"{dropped} files claim by-hook"},
        "claims": {"on": "file_claimed", "command": f"cat >> {out}/claims"},
    }
    with hands(roost, {"hooks": hooks}, allow=["touch *", "roost *"]) as agent:
        assert agent.run("touch no").startswith(f"{DENIED}: the hook guard refused it: not that one.")
        assert "the hook crash was ended by signal 9" in agent.run("touch crash")
        assert "the hook slow timed out after 0.1s" in agent.run("touch slow")
        assert agent.run("mkdir made").startswith(DENIED)
        assert "exit status 0" in agent.run("touch fine")
        assert "Only the person" in agent.run("roost hooks test claims")
        agent.run("roost --set hooks.claims.command= files claim by-model")
        nested = (
            "roost --set hooks.guard.command=true --set hooks.mine.on=agent_stop --set hooks.mine.command=mkdir\\ x"
        )
        agent.begin("run_command", command=f"{nested} ask Help. </dev/null")
        agent.await_model()
        assert last_words(agent.request) == "Help."
        assert "the hook guard refused it" in agent.run("touch no")
        agent.say("Helped.")
        assert "Helped." in agent.result()
        agent.say("Finished.")
        assert agent.running.wait().status == "completed"
    assert os.listdir(roost.project) == ["fine"]

    assert KEY not in (out / "env").read_text() + (out / "all").read_text()
    seen = [json.loads(line) for line in (out / "all").read_text().splitlines()]
    assert (seen[0]["type"], seen[0]["data"]["prompt"]) == ("agent_prompt", "Work.")
    assert (seen[-1]["type"], seen[-1]["data"]["answer"]) == ("agent_stop", "Finished.")
    after = [each["data"] for each in seen if each["type"] == "agent_post_tool"]
    assert next(each for each in after if each["tool"] == "run_command")["arguments"] == {"command": "touch fine"}
    told = [notice["text"].split()[2] for notice in roost.json("notices") if notice["kind"] == "hook"]
    assert sorted(told) == ["after", "crash", "slow"]
    claims = wait_until(lambda: (out / "claims").exists() and (out / "claims").read_text())
    assert json.loads(claims)["data"]["path"] == "by-model"
    assert [each["type"] for each in roost.json("events")].count("file_claimed") == 2

    tried = roost.run("hooks", "test", "guard", "--data", '{"arguments": {"command": "touch no"}}', status=1).stdout
    assert "exited with status 2, which refuses the tool" in tried
