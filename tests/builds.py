"""Commands under `roost run` that say when they start and last until a test ends them."""

from types import SimpleNamespace

from support import PATIENCE_SECONDS, read_line, wait_until

SCRIPT = "echo $$; read _"


def resource(client, name):
    return next((each for each in client.resources() if each.name == name), None)


def standing(client, name):
    """The peers that hold a resource, and those that wait for it in order."""
    found = resource(client, name)
    return ([each.peer for each in found.holders], [each.peer for each in found.queue]) if found else ([], [])


def wait_for_standing(client, name, holders, queue=()):
    wait_until(lambda: standing(client, name) == (list(holders), list(queue)), f"{name}: {holders}, then {queue}")


def grants_in_order(client):
    return [event.data["peer"] for event in client.events() if event.type == "resource_granted"]


def write_settings(file, text):
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.write_text(text)


class Build:
    def __init__(self, roost, peer, *wanted, script=SCRIPT, **options):
        self.wrapper = roost.spawn("--as", peer, "run", *wanted, "--", "sh", "-c", script, **options)

    def started(self):
        """Waits for the command's first line, which is kept as `said`."""
        self.said = read_line(self.wrapper)
        return self

    def queued(self):
        """Waits until it says what it waits for, which is kept as `news`."""
        self.news = read_line(SimpleNamespace(stdout=self.wrapper.stderr))
        assert "Waiting for" in self.news
        return self

    def proceed(self):
        self.wrapper.stdin.write(b"\n")
        self.wrapper.stdin.flush()

    def finish(self):
        self.proceed()
        assert self.wrapper.wait(PATIENCE_SECONDS) == 0

    def kill_wrapper(self):
        self.wrapper.kill()
        self.wrapper.wait()

    def failure(self):
        """Its exit status and stderr, for a command that never says anything more."""
        status = self.wrapper.wait(PATIENCE_SECONDS)
        assert self.wrapper.stdout.read() == b""
        return status, self.wrapper.stderr.read().decode()
