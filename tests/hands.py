"""Roost's own agent with the test as its model: each tool call is made when the test says so."""

import contextlib
import itertools
import queue

from own_model import use_model
from roost.peers import Agent
from scripted.script import Call, Say
from scripted.server import Model
from support import PATIENCE_SECONDS

DENIED = "Permission denied"


class Hands:
    def __init__(self):
        self._calls, self._requests = queue.Queue(), queue.Queue()
        self._numbers = itertools.count()

    def script(self, request):
        self._requests.put(request)
        return self._calls.get()

    def await_model(self):
        self.request = self._requests.get(timeout=PATIENCE_SECONDS)

    def begin(self, tool, first=(), **arguments):
        """A call that is never denied follows it, so that no three denials come in a row."""
        self._calls.put([*first, Call(tool, arguments), Call(f"none{next(self._numbers)}")])

    def result(self):
        self.await_model()
        return [item.text for item in self.request.items if item.role == "result"][-2]

    def say(self, text):
        self._calls.put(Say(text))

    def use(self, tool, **arguments):
        self.begin(tool, **arguments)
        return self.result()

    def read(self, path, **range):
        return self.use("read_file", path=str(path), **range)

    def write(self, path, content="new\n"):
        return self.use("write_file", path=str(path), content=content)

    def edit(self, path, old, new, **options):
        return self.use("edit_file", path=str(path), old_text=old, new_text=new, **options)

    def run(self, command, **options):
        return self.use("run_command", command=command, **options)


@contextlib.contextmanager
def hands(roost, settings=None, **options):
    """`options` are the Agent's."""
    held = Hands()
    with Model(held.script) as model:
        use_model(roost, model, **settings or {})
        with Agent(path=roost.project, home=roost.home, **options) as agent:
            held.agent, held.running = agent, agent.send("Work.")
            held.await_model()
            try:
                yield held
            finally:
                held.say("Done.")
