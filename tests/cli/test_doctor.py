import json
import re

from settings_files import gemini_settings, lay, list_tools, on_path, run_start_hook, user


def report(roost, product, status=0):
    return next(each for each in roost.json("doctor", status=status)["products"] if each["product"] == product)


def test_a_product_is_working_only_once_its_hooks_and_tools_have_connected_since_the_set_up(roost):
    on_path(roost, "gemini")
    found = report(roost, "gemini")
    assert (found["status"], found["runner"]["path"]) == ("not_set_up", str(roost.folder / "bin/gemini"))
    roost.run("setup", "gemini")
    assert report(roost, "gemini")["status"] == "not_connected"
    list_tools(roost)
    assert "Its hooks have not connected" in roost.run("doctor").stdout
    run_start_hook(roost)
    roost.run("setup", "gemini")
    shown = roost.run("doctor").stdout
    assert ("Gemini CLI: working" in shown, "cannot be woken" in shown) == (True, True)

    settings = gemini_settings(roost)
    del settings["hooks"]["BeforeTool"]
    lay(user(roost), {".gemini/settings.json": json.dumps(settings)})
    found = report(roost, "gemini", status=1)
    assert (found["status"], found["faults"][0]["next_step"]) == ("outdated", "Run `roost setup gemini`.")
    roost.run("setup", "gemini")
    assert report(roost, "gemini")["status"] == "not_connected"
    assert not (roost.folder / "started").exists()


def test_each_fault_is_named_and_only_what_was_set_up_can_fail_the_check(roost):
    home = user(roost)
    lay(home, {".gemini/settings.json": "{", ".claude/settings.json": '{"disableAllHooks": true}'})
    assert report(roost, "gemini")["status"] == "unreadable"

    for product in ("claude", "codex"):
        roost.run("setup", product)
    claude, codex, *_ = roost.json("doctor", status=1)["products"]
    assert (claude["status"], "disableAllHooks" in claude["faults"][0]["next_step"]) == ("disabled", True)
    assert (codex["status"], "not trusted" in codex["faults"][0]["problem"]) == ("disabled", True)

    roost.run("setup", "claude", "--remove")
    hooks = home / ".codex/hooks.json"
    with (home / ".codex/config.toml").open("a") as config:
        for event in json.loads(hooks.read_text())["hooks"]:
            name = "_".join(re.findall("[A-Z][a-z]+", event)).lower()
            config.write(f'[hooks.state."{hooks}:{name}:0:0"]\ntrusted_hash = "sha256:0"\n')
    assert report(roost, "codex")["status"] == "not_connected"

    (roost.home / "config.toml").write_text("max_agents = 'many'")
    result = roost.json("doctor", status=1)
    assert (result["daemon"]["running"], "max_agents" in result["configuration"]["problems"][0]) == (True, True)
