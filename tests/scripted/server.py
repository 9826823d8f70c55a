"""The server. A script is a function from a `Request` to a step, or to a list of steps for one answer."""

import contextlib
import importlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .script import Fail, Say

WIRES = {"/messages": "anthropic", "/responses": "responses", "/chat/completions": "chat", "enerateContent": "gemini"}
"""By the end of the path. Each module has `read(body, path)` for a `Request`, and `answer(request, steps, number)`,
which gives a JSON object or else the chunks of an event stream."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = next((name for end, name in WIRES.items() if self.path.partition("?")[0].endswith(end)), None)
        if not name:
            return self._send_json(404, {})
        wire = importlib.import_module(f"{__package__}.{name}")
        request = wire.read(json.loads(body), self.path)
        with model.lock:
            model.requests.append(request)
            number = len(model.requests)
        steps = model.script(request) or Say("done")
        if isinstance(steps, Fail):
            error = {"type": "error", "error": {"type": "error", "code": steps.status, "message": steps.message}}
            return self._send_json(steps.status, error, steps.headers)
        answer = wire.answer(request, steps if isinstance(steps, list) else [steps], number)
        if isinstance(answer, dict):
            return self._send_json(200, answer)
        return self._send(200, "text/event-stream", answer, {})

    def do_GET(self):
        self._send_json(404, {})

    def _send_json(self, status, document, headers=None):
        self._send(status, "application/json", [json.dumps(document)], headers or {})

    def _send(self, status, content_type, chunks, headers):
        with contextlib.suppress(ConnectionError):  # The product was interrupted.
            self.send_response(status)
            for name, value in {"Content-Type": content_type, **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            for chunk in chunks:
                self.wfile.write(chunk.encode())

    def log_message(self, *_):
        pass


class Model(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, script=lambda request: None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def event(data, name=None):
    return (f"event: {name}\n" if name else "") + f"data: {json.dumps(data)}\n\n"
