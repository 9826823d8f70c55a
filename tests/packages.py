"""Extension packages for tests."""

import json

from support import REPOSITORY

EXAMPLES = REPOSITORY / "labs/extensions"


def package(folder, files, id="acme.kit", manifest="roost.extension.json", **fields):
    """Unless `contributes` is given, each file is contributed as the kind that its first folder names."""
    contributes = {}
    for name in files:
        if "/" in name:
            contributes.setdefault(name.partition("/")[0], []).append(name)
    head = {"schemaVersion": 1, "extensionApi": 1, "id": id, "name": "Kit", "version": "1.0.0"}
    for name, content in {manifest: head | {"contributes": contributes} | fields, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def tool(handler="echo {{text}}", name="say", **fields):
    parameters = {"type": "object", "properties": {"text": {"type": "string"}}}
    return {"name": name, "description": "Says it.", "parameters": parameters, "handler": handler} | fields


def asking(wire):
    """Gives a request's result, or else its error's code."""

    def ask(method, **params):
        answer = wire.call(method, **params)
        return answer["result"] if "result" in answer else answer["error"]["data"]["code"]

    return ask
