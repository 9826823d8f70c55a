"""A Roost whose provider is a scripted model, for tests of the shell and the session."""

import json


def use_model(roost, model, **settings):
    roost.home.mkdir(mode=0o700, exist_ok=True)
    provider = {"base_url": f"{model.url}/v1", "model": "scripted"}
    (roost.home / "config.json").write_text(json.dumps({"provider": "own", "providers": {"own": provider}, **settings}))


def last_words(request):
    return [item.text for item in request.items if item.role == "user"][-1]


def has_result(request):
    """Whether a tool has answered since the user last spoke."""
    return request.items[-1].role == "result"
