"""A queue left alone: each goal ends proven, or stopped with a reason, though the daemon is replaced."""

from scratch import require, wait_until
from transcript import Terminal, heading, perform, say

AGENT = """\
brief=$(cat)
until [ -e night ]; do sleep 0.05; done
case $brief in
  *"no heading"*) echo "# Changes" > CHANGES; echo "Added the heading." ;;
  *changelog*) echo "changes" > CHANGES; echo "Done!" ;;
  *Rewrite*) roost goals charge --tokens 1500 --call one ;;
  *Deploy*) roost goals blocked Needs the staging password --summary "Built, not uploaded" ;;
  *) echo "Done!" ;;
esac
"""


def evening(terminal: Terminal) -> None:
    heading("1. The evening")
    say("A script stands in for an agent. It says that it is done more often than it is.")
    terminal.write("agent.sh", AGENT)
    terminal.run("""roost goals add Write the changelog --verify 'grep "^#" CHANGES || { echo no heading; false; }'""")
    terminal.run("roost goals add Rewrite everything --tokens 1000")
    terminal.run("roost goals add Deploy to staging --after g1")
    terminal.run("roost goals add Fix the flaky test --verify 'test -e fixed'")
    terminal.run("roost goals add Tidy the README")
    terminal.run("roost goals work --detach --attempts 2 -- sh agent.sh")


def night(terminal: Terminal) -> None:
    heading("2. The night")
    say("The daemon is replaced in the middle of the first goal.")
    wait_until(lambda: terminal.ask("roost goals show g1")["status"] == "active", "the worker starts")
    terminal.run("roost daemon restart")
    terminal.run("touch night")
    wait_until(lambda: terminal.ask("roost goals show g5")["status"] == "complete", "the last goal completes")


def morning(terminal: Terminal) -> None:
    heading("3. The morning")
    terminal.run("roost goals report", expect="(?s)g1 complete, verified.*g5 complete, only reported")
    goals = terminal.ask("roost goals list --all")
    expected = ["complete", "budget_limited", "blocked", "blocked", "complete"]
    require([goal["status"] for goal in goals] == expected, f"the goals are {', '.join(expected)}")

    say("The first goal's check failed once, and the second attempt was told why.")
    terminal.run("roost goals logs g1", expect="(?s)Done!.*no heading.*Added the heading")
    say("What stopped says why, and how to go on.")
    terminal.run("roost notices", expect="(?s)1,500 of its 1,000 tokens.*staging password.*failed 2 times")


if __name__ == "__main__":
    perform("overnight lab", evening, night, morning)
