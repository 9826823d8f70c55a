"""The prompt, and printing above it from other threads."""

import asyncio
import threading
from concurrent.futures import Future

from prompt_toolkit import PromptSession
from prompt_toolkit.application import run_in_terminal

from .. import output


class Screen:
    def __init__(self) -> None:
        self._prompt = PromptSession[str]()
        self._runner = asyncio.Runner()
        self._loop = self._runner.get_loop()
        self._lock = threading.Lock()
        self._prompting = False
        self._printing: list[Future[None]] = []

    def read_line(self, name: str) -> str:
        """Raises EOFError for Ctrl-D. Ctrl-C drops the line."""
        return self._runner.run(self._read_line(name))

    def show(self, text: str) -> None:
        """Print without disturbing a half-typed line. The text is on the terminal when this returns."""
        with self._lock:
            if not self._prompting:
                output.say(text)
                return
            printed = asyncio.run_coroutine_threadsafe(self._above_prompt(text), self._loop)
            self._printing = [*(earlier for earlier in self._printing if not earlier.done()), printed]
        printed.result()

    def interrupt(self) -> None:
        """End the prompt as Ctrl-D would."""
        self._loop.call_soon_threadsafe(self._exit)

    def _exit(self) -> None:
        if self._prompt.app.is_running and not self._prompt.app.is_done:
            self._prompt.app.exit(exception=EOFError)

    async def _read_line(self, name: str) -> str:
        with self._lock:
            self._prompting = True
        try:
            return await self._prompt.prompt_async([("bold", f"{name}> ")])
        except KeyboardInterrupt:
            return ""
        finally:
            with self._lock:
                self._prompting = False
            # The loop stands still while a command runs.
            await asyncio.gather(*map(asyncio.wrap_future, self._printing), return_exceptions=True)

    async def _above_prompt(self, text: str) -> None:
        await run_in_terminal(lambda: output.say(text))
