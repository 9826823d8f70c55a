"""Programs that only write down how they were called."""

from workloads import lines


class Recorder:
    def __init__(self, roost, *names):
        self.folder = roost.folder / f"{names[0]}-bin"
        self.folder.mkdir()
        for name in names:
            script = f'printf "%s\\n" "$*" >> {self.folder}/calls\n[ ! -e {self.folder}/fail ]'
            (self.folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (self.folder / name).chmod(0o755)

    @property
    def calls(self):
        return lines(self.folder / "calls")

    def fail_from_now_on(self):
        (self.folder / "fail").touch()
