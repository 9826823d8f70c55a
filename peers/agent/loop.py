"""The loop of Roost's own agent. The daemon says when to compact, to ask for an answer and to stop."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator

import trio

from ..protocol import NUDGE, Json
from ..protocol.hooks import PROMPT
from . import compaction
from .hooks import Hooks
from .ledger import Directed, Ledger, rough_tokens
from .messages import Message, ToolCall
from .providers import Completion, ModelError, Models
from .tools import Toolbox

DELEGATE = "delegate"
_MOST_CONTINUATIONS = 8
"""Of one answer that keeps reaching the output limit."""
_MOST_EMPTY_CONTINUATIONS = 2
"""Of those, how many may follow an attempt that left no text to go on from."""
_GO_ON = f"{NUDGE} Your answer reached the output limit. Go on from exactly where it stopped, and repeat nothing."
_CALL_AGAIN = (
    f"{NUDGE} Your answer reached the output limit, so none of its tool calls was run. "
    "Make them again in smaller steps, such as a long file in parts."
)
_SUMMARY_ATTEMPTS = 4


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
        self._unfinished = ""
        """The text so far of an answer that has reached the output limit."""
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
            await self._learn_window()
            while True:
                completion, is_last = await self._answer()
                if is_last:
                    return "max_turn_requests"
                if not (calls := completion.message.get("calls")):
                    return "refusal" if completion.stop == "refusal" else "end_turn"
                await self._use_tools(calls)
        finally:
            if partial := "".join(self._streamed):
                self._say({"role": "assistant", "text": partial})
            await self._ledger.flush()

    async def _learn_window(self) -> None:
        if (window := await self._models.context_window()) != self._window:
            self._window = window
            await self._ledger.call("agents.window", tokens=window)

    async def _answer(self) -> tuple[Completion, bool]:
        """One answer, in as many model calls as the output limit makes it take. Also says if the turns are used up."""
        self.answer, self._unfinished, continuations, empty = "", "", 0, 0
        while True:
            completion, is_last = await self._complete()
            self._ledger.measured(completion.input_tokens)
            self._say(completion.message)
            self.answer = self._unfinished + completion.message["text"]
            await self._ledger.flush()
            continuations += 1
            empty += completion.has_dropped_calls or not completion.message["text"].strip()
            if completion.stop != "length" or is_last:
                return completion, is_last
            if continuations > _MOST_CONTINUATIONS or empty > _MOST_EMPTY_CONTINUATIONS:
                raise ModelError(
                    f"The answer reached the output limit {continuations} times in a row. "
                    "Raise the provider's `max_output_tokens`, or lower its `reasoning_effort`."
                )
            self._unfinished = "" if completion.has_dropped_calls else self.answer
            self._ledger.add({"role": "user", "text": _CALL_AGAIN if completion.has_dropped_calls else _GO_ON})

    def _say(self, message: Message) -> None:
        if self._unfinished:
            message["continues"] = True
        self._ledger.add(message)
        self._streamed, self.said = [], self._unfinished + message["text"] or self.said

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
        try:
            summary, window = await self._summarise()
        except Directed as directed:
            raise Stopped(directed.directions["stop"]) from None
        if not (text := summary.message["text"].strip()):
            raise ModelError("The model gave no summary of the conversation, which is too long to go on with.")
        self._emit("compaction", messages=len(ledger.messages))
        ledger.replace(compaction.compacted(ledger.messages, text, self._asked, window))

    async def _summarise(self) -> tuple[Completion, int]:
        """Also gives the window that it fitted, since a model may hold less than is set or listed for it."""
        ledger, window, attempts = self._ledger, self._window, 1
        while True:
            request = compaction.request(ledger.messages, window)
            try:
                summary = await self._models.complete(
                    compaction.SYSTEM, request, [], on_text=len, on_retry=self._on_retry, meter=ledger
                )
                return summary, window
            except ModelError as error:
                if error.kind != "context" or attempts == _SUMMARY_ATTEMPTS:
                    raise
                window, attempts = rough_tokens(request), attempts + 1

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
