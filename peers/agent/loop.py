"""The loop of Roost's own agent. The daemon says when to compact, to ask for an answer and to stop."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import trio

from ..protocol import Json
from ..protocol.hooks import PROMPT
from . import compaction
from .hooks import Hooks
from .ledger import Directed, Ledger
from .messages import Message, ToolCall
from .providers import Completion, ModelError, Models
from .tools import Toolbox

DELEGATE = "delegate"
_STOP_REASONS = {"length": "max_tokens", "refusal": "refusal"}


class Stopped(Exception):
    """By the daemon, whose reason this is."""


class Loop:
    def __init__(
        self, terms: Json, ledger: Ledger, models: Models, box: Toolbox, hooks: Hooks, emit: Callable[..., None]
    ) -> None:
        self._system, self._window = terms["system"], terms["endpoints"][0]["context_window"]
        self._ledger, self._models, self._box, self._emit = ledger, models, box, emit
        self._hooks = hooks
        self._asked: list[str] = []
        self._seen: set[int] = set()
        self._streamed: list[str] = []
        self.calls = Counter[str]()
        self.answer = ""
        """What it has said since its last tool call."""
        self.said = ""
        """The last that it said at all."""

    async def turn(self, prompt: str) -> str:
        """Go on until the model calls no tool. Gives the reason, in ACP's words."""
        if prompt:
            self._ledger.add({"role": "user", "text": prompt})
            self._asked = self._asked or [prompt]
        try:
            await self._box.refresh()
            if prompt:
                await self._hooks.fire(PROMPT, prompt=prompt)
            while True:
                self.answer = ""
                completion, is_last = await self._complete()
                self._ledger.measured(completion.input_tokens)
                self._say(completion)
                await self._ledger.flush()
                if is_last:
                    return "max_turn_requests"
                if not (calls := completion.message.get("calls")):
                    return _STOP_REASONS.get(completion.stop, "end_turn")
                await self._use_tools(calls)
        finally:
            if partial := "".join(self._streamed):
                self.said, self._streamed = partial, []
                self._ledger.add({"role": "assistant", "text": partial})
            await self._ledger.flush()

    def _say(self, completion: Completion) -> None:
        self._ledger.add(completion.message)
        self._streamed, self.answer = [], completion.message["text"]
        self.said = self.answer or self.said

    async def _complete(self) -> tuple[Completion, bool]:
        ledger, is_last, has_compacted = self._ledger, False, False
        ledger.round = "first"
        while True:
            try:
                hooks: Json = {"on_text": self._on_text, "on_retry": self._on_retry, "meter": ledger}
                completion = await self._models.complete(
                    self._system, ledger.messages, self._box.schemas, may_call_tools=not is_last, **hooks
                )
                return completion, is_last
            except Directed as directed:
                await self._follow(directed.directions)
                is_last = is_last or bool(directed.directions["last"])
            except ModelError as error:
                if error.kind != "context" or has_compacted:
                    raise
                has_compacted = True
                await self._compact()

    async def _follow(self, directions: Json) -> None:
        if directions["stop"]:
            raise Stopped(directions["stop"])
        ledger = self._ledger
        if directions["compact"]:
            await self._compact()
        if directions["earlier"]:
            ledger.replace([*directions["earlier"], *ledger.messages])
        if directions["mail"] and (mail := await self._box.mail()).text:
            ledger.add({"role": "user", "text": mail.text}, mail=mail.mail)
        ledger.take(directions["inputs"])
        self._asked += directions["inputs"].values()
        for prompt in directions["inputs"].values():
            await self._hooks.fire(PROMPT, prompt=prompt)
        if directions["last"]:
            ledger.add({"role": "user", "text": directions["last"]})

    async def _compact(self) -> None:
        ledger = self._ledger
        if not any(message["role"] == "assistant" for message in ledger.messages):
            return
        request = compaction.request(ledger.messages, self._window)
        try:
            summary = await self._models.complete(
                compaction.SYSTEM, request, [], on_text=len, on_retry=self._on_retry, meter=ledger
            )
        except Directed as directed:
            raise Stopped(directed.directions["stop"]) from None
        if not (text := summary.message["text"].strip()):
            raise ModelError("The model gave no summary of the conversation, which is too long to go on with.")
        self._emit("compaction", messages=len(ledger.messages))
        ledger.replace(compaction.compacted(ledger.messages, text, self._asked, self._window))

    def _on_text(self, text: str) -> None:
        self._streamed.append(text)
        self._emit("text", text=text)

    async def _on_retry(self, reason: str) -> None:
        self._streamed = []
        self._emit("retry", text=reason)
        await self._ledger.flush()

    async def _use_tools(self, calls: list[ToolCall]) -> None:
        """The daemon hears of each step before the next, and may end them."""
        self._box.begin_turn()
        messages, start = self._ledger.messages, len(self._ledger.messages)
        for step in self._steps(calls):
            async with trio.open_nursery() as nursery:
                for call in step:
                    nursery.start_soon(self._use, call, len(calls) > 1)
            if step[-1] is not calls[-1]:
                await self._ledger.flush()
            if not self._ledger.may_use_tools:
                break
        order = {call["id"]: n for n, call in enumerate(calls)}
        messages[start:] = sorted(messages[start:], key=lambda message: order[message.get("call_id", "")])

    def _steps(self, calls: list[ToolCall]) -> Iterator[list[ToolCall]]:
        """In the order given, but neighbours that only read or delegate run together."""
        for together, group in itertools.groupby(calls, self._is_parallel):
            neighbours = list(group)
            yield from [neighbours] if together else ([call] for call in neighbours)

    def _is_parallel(self, call: ToolCall) -> bool:
        return call["name"] == DELEGATE or self._box.is_read_only(call["name"])

    async def _use(self, call: ToolCall, has_siblings: bool) -> None:
        self._emit("tool_call", **call)
        result = await self._hooks.around(call, self._box.call)
        self._emit("tool_result", id=call["id"], name=call["name"], text=result.text, is_error=result.is_error)
        self.calls["failed" if result.is_error else "succeeded"] += 1
        self.calls["acted"] += not result.is_error and (result.changed or call["name"] == "run_command")
        how = "denied" if result.denied else "failed"
        if not result.is_error:
            key = hash((call["name"], "".join(call["arguments"].split())))
            how = "repeated" if key in self._seen else "new"
            self._seen.add(key)
        message: Message = {"role": "tool", "text": result.text, "call_id": call["id"], "is_error": result.is_error}
        self._ledger.add(message, how, mail=result.mail)
        if has_siblings and call["name"] == DELEGATE:  # The others may take much longer.
            await self._ledger.flush()
