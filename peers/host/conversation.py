"""One ACP session, turn by turn. The daemon judges each permission, and says what follows each turn."""

import contextlib
import json
import math
import sys
import time
from collections import Counter
from typing import Any

import trio

from .. import async_flow
from ..agent.messages import well_formed
from ..link import Link, new_key
from ..protocol import RUN_VARIABLE, Json, RoostError
from . import acp, dialects, fingerprints
from .acp import AgentError
from .output import Output
from .transcript import Transcript

_OPENING_SECONDS = 180
_CANCELLING_SECONDS = 2
_ERROR_CHARACTERS = 500
_CANCELLED = {"outcome": {"outcome": "cancelled"}}


class Unavailable(Exception):
    """The agent would do no better at any other work."""

    def __init__(self, error: AgentError) -> None:
        super().__init__(_in_brief(error))
        self.signed_out = dialects.is_signed_out(error)


def _in_brief(error: AgentError) -> str:
    return " ".join(well_formed(str(error)).split())[:_ERROR_CHARACTERS]


class Conversation:
    def __init__(self, process: trio.Process, link: Link, directory: str, output: Output, grants: str) -> None:
        """`link` is greeted with the run's marker."""
        self._link, self._directory, self._output = link, directory, output
        self._transcript = Transcript(output)
        self.agent = acp.Connection(process, self._note, self._permit)
        self._grants = grants
        self._gated: dict[str, bool] = {}
        """The calls that have asked for a grant, and whether each goes on in the background."""
        self._ended, self._to_free = trio.open_memory_channel[str](math.inf)
        self._session = ""
        self._asking: set[trio.CancelScope] = set()
        self._reported_usd = 0.0

    async def hold(self, terms: Json) -> str | None:
        """Gives why the run has not succeeded, if it has not."""
        try:
            with trio.fail_after(_OPENING_SECONDS):
                await self._open(terms)
        except trio.TooSlowError:
            raise Unavailable(AgentError(f"it opened no session in {_OPENING_SECONDS}s")) from None
        except acp.MALFORMED as error:
            raise Unavailable(AgentError(f"its answer is not ACP ({error!r})")) from None
        except AgentError as error:
            raise Unavailable(error) from None
        sequel = {"prompt": terms["prompt"]}
        while sequel["prompt"]:
            sequel = await self._call("runs.next", **await self._turn(sequel["prompt"]))
        return sequel["failure"]

    async def _open(self, terms: Json) -> None:
        greeted = await self.agent.call("initialize", protocolVersion=acp.VERSION, clientCapabilities={})
        if greeted["protocolVersion"] != acp.VERSION:
            raise AgentError(f"it speaks version {greeted['protocolVersion']} of ACP, and Roost {acp.VERSION}")
        variables = {"ROOST_HOME": self._link.home.path, RUN_VARIABLE: self._link.hello["run"]}
        relay = {
            "name": "roost",
            "command": sys.executable,
            "args": ["-P", "-m", "roost.cli", "mcp"],
            "env": [{"name": name, "value": value} for name, value in variables.items()],
        }
        opened = await self.agent.call("session/new", cwd=self._directory, mcpServers=[relay] if terms["tools"] else [])
        self._session = opened["sessionId"]
        if terms["mode"]:
            await self.agent.call("session/set_mode", sessionId=self._session, modeId=terms["mode"])

    async def _turn(self, prompt: str) -> Json:
        """The parameters of `runs.next`."""
        turn, transcript = await self._call("turns.begin"), self._transcript
        # ACP shows no single model call, so the turn stands for them.
        await self._call("usage.reserve", call=turn["id"], tokens=0)
        before, files = Counter(transcript.calls), await fingerprints.before(turn, self._directory)
        result, error = {}, None
        transcript.begin_turn()
        reply = await self.agent.request(
            "session/prompt", sessionId=self._session, prompt=[{"type": "text", "text": prompt}]
        )
        try:
            result = await reply.wait()
            error = transcript.reported_error()
        except AgentError as failure:
            error = failure
        except trio.Cancelled:
            result = await self._cancel(reply)
            raise
        finally:
            await self._report_usage(turn["id"], result)
        self._output.add("", line=True)
        if error and dialects.is_signed_out(error):
            raise Unavailable(error)
        ending = await self._ending(error, transcript.calls - before, files)
        if error:
            self._output.remark(_in_brief(error))
        await self._call("turns.end", id=turn["id"], **ending)
        how = {"error": _in_brief(error)} if error else {"stop_reason": str(result.get("stopReason"))}
        said = {key: self._output.secrets.redact(text) for key, text in {**how, "answer": transcript.answer}.items()}
        return {**said, "calls": dict(transcript.calls)}

    async def _ending(self, error: AgentError | None, calls: Counter[str], files_before: str | None) -> Json:
        """For `turns.end`."""
        if error and dialects.is_limit(error):
            seconds = (self._transcript.reset_at or 0) - time.time()
            return {"outcome": "limited", **({"reset_in": seconds} if seconds > 0 else {})}
        return {"outcome": await fingerprints.outcome(self._directory, files_before, calls, failed=bool(error))}

    async def _cancel(self, reply: acp.Reply) -> Json:
        with trio.move_on_after(_CANCELLING_SECONDS, shield=True), contextlib.suppress(AgentError):
            await self.agent.notify("session/cancel", sessionId=self._session)
            for asking in self._asking:
                asking.cancel()
            return await reply.wait()
        return {}

    async def _report_usage(self, turn: str, result: Json) -> None:
        """It counts although the run is being stopped."""
        tokens = dialects.tokens(result)
        cost = max(0, (self._transcript.cost_usd or 0) - self._reported_usd)
        if tokens or cost:
            self._reported_usd += cost
            with trio.CancelScope(shield=True):
                await self._call("usage.report", call=turn, turn=turn, tokens=tokens, cost_usd=cost or None)

    async def _permit(self, asked: Json) -> Json:
        call = self._transcript.tool_call(asked["toolCall"])
        action = json.loads(well_formed(json.dumps(dialects.action(call, self._directory), ensure_ascii=False)))
        options = {option["kind"]: option["optionId"] for option in reversed(asked["options"])}
        # Any other would change what the product allows later, without Roost being asked.
        answer = {"allowed": False, "reason": "the agent offers no way to allow it just once"}
        with trio.CancelScope() as asking:
            self._asking.add(asking)
            try:
                if reason := dialects.cannot_be_judged(call):
                    answer = {"allowed": False, "reason": reason}
                elif "allow_once" in options:
                    answer = await self._ask(call, action)
            except RoostError as error:
                answer = {"allowed": False, "reason": error.message}
            finally:
                self._asking.discard(asking)
            if not answer["allowed"]:
                self._output.remark(f"refused ({answer['reason']}): {action['subject']}")
            if (kind := "allow_once" if answer["allowed"] else "reject_once") in options:
                return {"outcome": {"outcome": "selected", "optionId": options[kind]}}
        return _CANCELLED

    async def _ask(self, call: Json, action: Json) -> Json:
        about = {"call": new_key(), "tool": well_formed(str(call["toolCallId"])), "grants": self._grants}
        answer = await self._call("permissions.ask", action=action, wait=None, **about)
        if answer["request"]:
            self._gated[about["tool"]] = dialects.goes_on(call)
            if (await self._call("resources.wait", id=answer["request"], wait=None))["state"] != "granted":
                return {"allowed": False, "reason": "its turn at a resource was given up"}
        return answer

    def _note(self, update: Json) -> None:
        self._transcript.note(update)
        if update.get("status") in ("completed", "failed"):
            self._ended.send_nowait(str(update.get("toolCallId")))

    async def free_grants(self) -> None:
        async for tool in self._to_free:
            if tool in self._gated:
                # The end of the turn frees it otherwise.
                with contextlib.suppress(RoostError):
                    await self._call("permissions.ended", tool=tool, goes_on=self._gated.pop(tool))

    async def _call(self, method: str, **params: Any) -> Any:
        return await async_flow.run(self._link.call(method, params))
