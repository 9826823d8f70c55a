import re
import subprocess
import sys
from pathlib import Path

from support import REPOSITORY


def test_the_overnight_lab_ends_each_goal_proven_or_stopped_and_removes_its_folder(roost):
    command = [sys.executable, REPOSITORY / "labs/overnight_goals.py"]
    lab = subprocess.run(command, cwd=roost.project, env=roost.env, capture_output=True, text=True)

    assert lab.returncode == 0, lab.stdout + lab.stderr
    for shown in ("g1 complete, verified", "g2 budget_limited", "g3 blocked", "g5 complete, only reported"):
        assert shown in lab.stdout
    assert not roost.home.exists(), "the lab used its caller's home"
    assert not Path(re.search(r"happens in (\S+),", lab.stdout)[1]).exists()
