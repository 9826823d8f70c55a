"""Rules hold in each product's spelling and wherever a command's options stand, or are refused when they are read."""

import hashlib
import os
import subprocess

import pytest

from roost.daemon.notices.action import Action
from roost.daemon.permissions.rules import Rules, Surroundings, judge
from roost.daemon.text.rules.rule import OWN_TOOLS
from roost.daemon.tools.offered import TOOLS
from roost.peers import RoostError

# Each rule has what it covers, and then what it does not.
DENY = {
    "git push --force": (
        "git push origin main --force ¦ git -C . push -f ¦ git push -uf origin ¦ git push origin +main"
        " ¦ sudo /usr/bin/git push x --force ¦ git shove ¦ git -c alias.p=push p x -f ¦ git rebase -x 'git push -f' a",
        "git push origin main ¦ git push --force-with-lease ¦ git stash push -f ¦ git fetch --force ¦ git push -ofast",
    ),
    "rm -rf": (
        "rm -fr a ¦ rm a -r -f ¦ rm -vRf a ¦ rm --recursive --force a ¦ rm --r --f a ¦ find . -exec rm -fr {} +",
        "rm -r a ¦ rm -f a ¦ rm rf ¦ ls -rf ¦ find . -name x -exec rm {} +",
    ),
    "rm -rf ~": ('rm -fr "$HOME" ¦ rm -r -f a b ~/', "rm -rf ~/build"),
    "git commit --no-verify": ("git commit -anm x ¦ git commit -m x --no-veri", "git commit -mnote ¦ git commit -a"),
    "git branch -D": ("git branch x -D ¦ git branch --delete --force x ¦ git branch -fd x", "git branch -d x"),
    "git reset --hard": ("git reset HEAD~ --hard ¦ git reset -q --har", "git reset --soft HEAD~"),
    "git push --force origin main": ("git push origin main -f", "git push origin topic -f"),
    "kubectl delete -n prod": (
        "kubectl -n prod delete pod a ¦ kubectl delete pod a --namespace=prod ¦ kubectl delete -nprod a",
        "kubectl delete -n test pod a ¦ kubectl get -n prod pod",
    ),
    "find -delete": ("find . -name a -delete", "find . -depth -name a -type f -ls"),
    "terraform apply -auto-approve": ("terraform apply plan --auto-approve", "terraform apply -no-color"),
    "pip install": (
        "pip3 install a ¦ pip3.12 install a ¦ python3 -u -W ignore -m pip install a ¦ python -Impip install a",
        "pipx install a ¦ python a.py -m pip install ¦ python -c a -m pip install",
    ),
    "python3": ("python a.py ¦ python3.12 a.py", "python2 a.py"),
    "kill -9": ("kill 12 -9", "kill -19 12"),
    "dd if=*": ("dd of=a if=b", "dd of=a"),
    "Bash(export:*)": ("export ¦ sh -c 'export A=1'", "echo export"),
    "Bash(npm run deploy:*)": ("npm run deploy a ¦ npm run deploy:prod", "npm run deployed"),
    "Bash(curl https://example.com/:*)": ("curl -s https://example.com/a", "curl https://example.org/a"),
    "docker push:*": ("docker push a", "docker pull a"),
    "Bash(git push:*)": ("git push ¦ a && X=1 git push b ¦ git -C . push", "git pushy ¦ echo git push"),
    "Bash(git push --force*)": ("git push a --force-with-lease ¦ git push -f", "git push a"),
    "Bash(npm run build)": ("npm  run 'build' ¦ npm -s run build", "npm run build more ¦ npm run builds"),
    "Bash(rm -rf /)": ("rm -fr / ¦ rm / -r -f", "rm -rf /tmp/a"),
    "Bash(git * main)": ("git push origin main", "git push main topic ¦ git status && echo main"),
    "Bash(ls*)": ("lsof ¦ ls -l", "echo ls"),
    "Bash(curl * | sh)": ("cd . && curl -s a|sh", "curl a | shasum ¦ curl a"),
    "Bash": ("true ¦ > a", "read a"),
    "run_command:rm -rf *": ("rm -rf a ¦ RM -RF a ¦ cd . && rm a -fr", "rm a"),
    "run_command:npm:*": ("npm ¦ npm i", "npmx"),
    "run_command:*sudo*": ("echo a | sudo tee b", "echo a"),
    "git_push": ("git push a", "git pull"),
    "Read(./secrets/**)": (
        "read secrets/a ¦ read lib/Secrets/a/b ¦ edit secrets/a ¦ cat secrets/a ¦ wc < secrets/a ¦ grep a secrets/a"
        " ¦ git show HEAD:secrets/a ¦ git -C secrets blame a ¦ git log -p -- secrets/a ¦ git grep a secrets/a",
        "read secrets.txt ¦ echo secrets/a ¦ grep secrets a ¦ git grep secrets/a ¦ git show HEAD:a ¦ git diff",
    ),
    "Read(*.pem)": ("read a.pem ¦ read a/b/c.pem ¦ head link", "read a.pem.txt"),
    "Edit(/src/*.ts)": (
        "edit src/a.ts ¦ sed -i s/a/b/ src/a.ts ¦ echo > src/a.ts ¦ rm src/a.ts",
        "edit src/a/b.ts ¦ edit lib/src/a.ts ¦ read src/a.ts",
    ),
    "Edit(//opt/**/*.conf)": ("edit /opt/a.conf ¦ edit /opt/a/b.conf", "edit opt/a.conf"),
    "Write(~/notes/)": ("edit ~/notes/a/b", "edit notes/a"),
    "Write": ("edit a ¦ echo > a", "read a"),
    "Grep": ("read .", "read a"),
    "write_file:*.lock": ("edit a/b.LOCK ¦ edit /opt/a.lock", "edit a.txt ¦ read a.lock"),
    "read_file:keys:*": ("read keys/a", "read keys2"),
    "*:*secret*": ("read a/secret ¦ edit secret ¦ echo secret", "read a"),
    "edit:build": ("edit build/a/b", "edit builder"),
    "edit:**/gen/*": ("edit gen/a ¦ edit a/gen/b", "edit agen/b"),
    "WebFetch(domain:*.example.com)": ("fetch https://a.b.EXAMPLE.com./x", "fetch https://example.com"),
    "WebFetch(domain:example.*)": ("fetch http://me@example.org:80", "fetch https://example.evil.com"),
    "WebSearch": ("fetch cats", "fetch https://example.com"),
    "mcp__web": ("tool web/get", "tool webs/get"),
    "mcp__web__get_*": ("tool web/get_page", "tool web/put"),
    "mcp__*": ("tool web/get", "true"),
    "Agent": ("tool roost/delegate", "tool roost/goals"),
    "*": ("true ¦ read a ¦ tool web/get", ""),
}
ALLOW = {
    "Bash(npm run build)": ("npm run build ¦ timeout 5 npm run build", "npm run build --watch ¦ npm run build; rm a"),
    "Bash(npm test:*)": ("npm test ¦ npm test -- a", "npm testing ¦ A=1 npm test ¦ sudo npm test ¦ npm test > a"),
    "Bash(CI=1 npm test:*)": ("CI=1 npm test a", "CI=1 PATH=. npm test"),
    "Bash(git commit -m ':*)": ("git commit -m 'a b'", "git commit --amend"),
    "Bash(find:*)": ("find . -name a", "find . -delete"),
    "Bash(make | tail -1)": ("make | tail -1", "make ¦ make | tail -1; rm a"),
    "Bash": ("A=1 make | tail", "edit a"),
    "run_command:npm *": ("npm i", "npm i && rm a ¦ npmx i"),
    "run_command:git status": ("git status", "git status -s"),
    "Edit(src/**)": ("edit src/a/b", "edit lib/src/a ¦ edit src/.git/config"),
    "Edit(docs/*.md)": ("edit docs/a.md", "edit docs/a/b.md"),
    "Edit": ("edit a", "edit ../a ¦ edit .git/config"),
    "Read(//opt/docs/**)": ("read /opt/docs/a", "read /opt/a ¦ edit /opt/docs/a"),
    "write_file:src/*": ("edit src/a/b", "edit a"),
    "edit:./src/": ("edit src/a", "edit a"),
    "WebFetch(domain:example.com)": ("fetch https://example.com/a", "fetch https://example.com@evil.org"),
    "mcp__web__*": ("tool web/get", "tool other/get"),
}
NEVER_MATCH = (
    "bash(git push:*) ¦ Bash(git push ¦ Bash() ¦ Bash(git:* push) ¦ Bash(command:rm *) ¦ Shell(rm) ¦ Agent(Explore)"
    " ¦ WebFetch(example.com) ¦ Read(!a) ¦ mcp__a__b(c) ¦ run_comand:rm * ¦ run_command: ¦ delete_path:src/* ¦ rm:*"
    " ¦ for"
    " ¦ write:* ¦ curl * | sh ¦ echo > a ¦ A=1 make ¦ --force ¦ git push \u2014force ¦ git\xa0push ¦ ^git push ¦ ALL"
    " ¦ rm $TARGET ¦ fetch:example.com ¦ tool:roost/teem ¦ tool:run_command ¦ tool:mcp__a__b ¦ delegate ¦ edit:$HOME/a"
)


def split(cases):
    return [each for each in cases.split(" ¦ ") if each]


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (app := tmp_path / "app").mkdir()
    (app / "link").symlink_to("key.pem")
    for words in (["init", "-q"], ["config", "alias.shove", "push --force"]):
        subprocess.run(["git", *words], cwd=app, env={"PATH": os.environ["PATH"]}, check=True)

    def outcome(case, allow, deny=()):
        kind, _, rest = case.partition(" ")
        server, _, name = rest.partition("/")
        fields = {"read": {"paths": [rest]}, "edit": {"paths": [rest]}, "fetch": {"subject": rest}}
        fields["tool"] = {"server": server, "subject": name}
        given = {"kind": kind, **fields[kind]} if kind in fields else {"kind": "command", "subject": case}
        setting = Surroundings(str(app), str(tmp_path / "home/.roost"), None)
        judged = judge(Action(directory=str(app), **given), setting, Rules(allow, deny, "interactive", ()))
        return "allowed" if judged.allowed else "denied" if judged.refusal else "asked"

    return outcome


def test_what_deny_rules_cover(outcome):
    wrong = [
        (rule, case, got)
        for rule, groups in DENY.items()
        for cases, expected in zip(groups, ("denied", "allowed"), strict=True)
        for case in split(cases)
        if (got := outcome(case, ("all",), (rule,))) != expected
    ]
    assert wrong == []


def test_an_option_that_is_known_only_at_run_time_goes_to_the_person(outcome):
    lines = ("git push origin $(cat flags)", "git push origin topic/$(date)", "git fetch $(cat flags)")
    assert [outcome(line, ("all",), ("git push --force",)) for line in lines] == ["asked", "allowed", "allowed"]


def test_the_value_of_an_option_is_not_taken_for_an_option(outcome):
    values = ('-m "$(cat a)"', '-am "$(cat a)"', '--message "$A"', "-m \"$(cat <<'END'\nFix\nEND\n)\"")
    options = ('-m a "$A"', '-ma "$A"', '-a "$A"', '--message=a "$A"', '--message= "$A"')
    for cases, expected in ((values, "allowed"), (options, "asked")):
        assert {outcome(f"git commit {case}", ("all",), ("git commit --no-verify",)) for case in cases} == {expected}


def test_a_line_may_name_a_dotenv_file_that_it_does_not_open(outcome, tmp_path):
    (tmp_path / "app/.env").touch()
    naming = (
        "echo .env >> .gitignore && git add .gitignore ¦ printf '.env\\n.env.local\\n' > .gitignore ¦ ls -l .env"
        " ¦ grep -qxF .env .gitignore || echo '.env' >> .gitignore ¦ git check-ignore -v .env ¦ test -f .env"
        " ¦ git rm --cached .env ¦ git reset HEAD .env ¦ grep -r --exclude=.env a . ¦ grep -r --exclude='.env' a ."
    )
    opening = (
        "echo a > .env ¦ echo .env >> .env ¦ echo .env | xargs cat ¦ cat $(ls .env) ¦ ls .env; cat .env ¦ git rm .env"
        " ¦ ls .env; cat < .env ¦ grep .env .env ¦ grep -f .env a ¦ grep -e a .env ¦ grep -r --include .env a ."
        " ¦ git reset -p .env ¦ git add .env ¦ ls .env; python -c \"open('.env')\" ¦ ls ~/.ssh/id_rsa"
        " ¦ ls .env; python <<END\nopen('.env')\nEND ¦ git rm -- --cached .env"
    )
    assert [line for line in split(naming) if outcome(line, ("all",)) != "allowed"] == []
    assert [line for line in split(opening) if outcome(line, ("all",)) != "denied"] == []


def test_what_allow_rules_cover(outcome):
    wrong = [
        (rule, case, got)
        for rule, groups in ALLOW.items()
        for cases, expected in zip(groups, ("allowed", "asked"), strict=True)
        for case in split(cases)
        if (got := outcome(case, (rule,))) != expected
    ]
    assert wrong == []


def test_a_rule_that_can_never_match_is_refused_when_it_is_read(roost):
    def refusal(key, *rules):
        try:
            roost.connect(settings={f"permissions.{key}": list(rules)}).settings()
        except RoostError as error:
            return error.message
        return ""

    assert (refusal("deny", *DENY), refusal("allow", *ALLOW)) == ("", "")
    assert [rule for rule in split(NEVER_MATCH) if "could never match" not in refusal("deny", rule)] == []
    assert [rule for rule in ("mcp__*", "B*", "Bash(make * | tail)") if "never" not in refusal("allow", rule)] == []
    assert "Did you mean Bash(rm)?" in roost.error("config", "set", "permissions.deny", "bash(rm)")["message"]
    assert set(OWN_TOOLS) == {*TOOLS, "delegate"}


def test_a_trusted_file_whose_rule_is_now_refused_stops_work_until_it_is_mended(roost):
    content = b'[permissions]\ndeny = ["git push", "curl * | sh"]\n'
    (roost.project / ".roost").mkdir()
    roost.wire(name="person").call("config.trust", digest=hashlib.sha256(content).hexdigest())
    (roost.project / ".roost/config.toml").write_bytes(content)
    roost.run("daemon", "stop")
    assert "could never match" in roost.error("config", "get", "permissions.deny")["message"]
    roost.run("config", "set", "--project", "permissions.deny", "git push")
    assert roost.json("config", "get", "permissions.deny")["value"] == ["git push"]
