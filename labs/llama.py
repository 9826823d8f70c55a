"""Roost's own agent against a real llama.cpp server, in both wire formats. The argument is a GGUF file.

The model is tiny, and its template puts worked examples after the system prompt. This shows that Roost and a real
server understand each other, not that the agent is any good.
"""

import functools
import re
import shutil
import sys
from pathlib import Path

from scratch import require, wait_until
from transcript import Terminal, heading, perform, say

NOTE = "Feed the hens."
REQUEST = "Read the file notes.txt"


def converse(server: str, model: Path, terminal: Terminal) -> None:
    heading("1. A model on loopback")
    log, template = terminal.scratch.folder / "llama.log", Path(__file__).resolve().with_name("llama.jinja")
    options = ["--host", "127.0.0.1", "--port", "0", "--offline", "--parallel", "1", "--threads", "1", "--temp", "0"]
    with log.open("wb") as output:
        files = ["--model", model, "--jinja", "--chat-template-file", template]
        process = terminal.scratch.start(server, *options, *files, stdout=output, stderr=output)
    listening = re.compile(rb"listening on (http://127\.0\.0\.1:\d+)")
    wait_until(lambda: process.poll() is not None or listening.search(log.read_bytes()), "the server starts")
    require(process.poll() is None, f"the server starts, but it said:\n{log.read_text(errors='replace')}")
    terminal.run("roost config set provider llama.cpp")
    address = listening.search(log.read_bytes())[1].decode()
    terminal.run(f"roost config set providers.llamacpp.base_url {address}/v1")
    terminal.run("roost config set providers.llamacpp.max_output_tokens 100")
    terminal.write("notes.txt", f"{NOTE}\n")

    heading("2. A tool call and its result")
    say("Only the file has these words, so the call was streamed, run, and its result sent back.")
    terminal.run(f"roost ask {REQUEST}", expect=f"(?s)read_file.*{NOTE}")

    say("The server speaks Anthropic's format too, and reports its tokens in both.")
    for api_format in ("anthropic", "openai-compatible"):
        terminal.run(f"roost config set providers.llamacpp.api_format {api_format}")
        terminal.run(f"roost ask --json {REQUEST}", expect=rf'(?s){NOTE}.*"requests": ?2\b.*"tokens": ?[1-9]')

    heading("3. Stops")
    say("A budget of one request leaves none for the answer.")
    terminal.run(f"roost ask --max-requests 1 {REQUEST}", expect="requests", status=1)

    say("Without the server, the error says where Roost looked for it.")
    process.terminate()
    process.wait()
    terminal.run(f"roost --set providers.llamacpp.retries=1 ask {REQUEST}", f"cannot connect to {address}", status=1)


if __name__ == "__main__":
    if len(sys.argv) != 2 or not (program := shutil.which("llama-server")):
        sys.exit("This lab needs llama-server on PATH, and a GGUF file as its argument. See `make lab-llama`.")
    perform("llama.cpp lab", functools.partial(converse, program, Path(sys.argv[1]).resolve()))
