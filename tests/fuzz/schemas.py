"""Parameters from a method's JSON Schema: mostly what it allows, so that they reach the handler."""

import math
import re

from fuzz import hostile

_PIDS = ("pid", "host")
_PATHS = ("path", "paths", "directory", "config", "wrote")
_ID = re.compile(r"[a-z]\d{1,6}")
_NO_PROCESS = [2**31, 2**63, 10**30]


class Values:
    def __init__(self, random, folder, pid):
        """`pid` is the only process that is ever named."""
        self.random, self._folder, self._pid = random, folder, pid
        self._seen = {"id": []}
        self._subject = ""

    def params(self, method, schema):
        self._subject = method.partition(".")[0]
        return self.of(schema, schema.get("$defs", {}))

    def learn(self, answer, subject, name=""):
        """Ids and names from answers let later requests find something."""
        if isinstance(answer, dict | list):
            for key, value in answer.items() if isinstance(answer, dict) else ((name, each) for each in answer[:5]):
                self.learn(value, subject, key)
        elif isinstance(answer, str) and len(answer) <= 64 and "/" not in answer:
            for key in ((subject, name), "id" if _ID.fullmatch(answer) else name):
                known = self._seen.setdefault(key, [])
                known += [answer] * (answer not in known)

    def of(self, schema, definitions, name=""):
        random = self.random
        if name == "wait":
            return random.choice([0, 0, 0, 0, 0, 1e-320, -1, "x"]) if random.random() < 0.2 else 0
        if name in _PIDS:
            return random.choice(_NO_PROCESS) if random.random() < 0.1 else self._pid
        if "$ref" in schema:
            return self.of(definitions[schema["$ref"].rpartition("/")[2]], definitions, name)
        if choices := schema.get("anyOf") or schema.get("oneOf"):
            return self.of(random.choice([choices[0], *choices]), definitions, name)
        if "enum" in schema or "const" in schema:
            return random.choice(schema.get("enum") or [schema["const"]])
        kind = schema.get("type")
        if kind == "object":
            return self._object(schema, definitions, name)
        if kind == "array":
            return [self.of(schema.get("items", {}), definitions, name) for _ in range(random.choice((0, 1, 1, 2)))]
        if not kind or random.random() < 0.02:
            return hostile.anything(random)
        if kind == "string":
            return self._text(schema, name)
        return {"null": None, "boolean": random.random() < 0.5}.get(kind, self._number(schema))

    def _object(self, schema, definitions, name):
        random, inner = self.random, schema.get("additionalProperties")
        if name == "messages":
            return hostile.mutated(random, {"role": "assistant", "text": "x", "calls": [{"id": "a", "name": "b"}]})
        if name == "pids":
            return {self._text({}, "id"): self.of({}, definitions, "pid")}
        if "properties" not in schema:
            inner = inner if isinstance(inner, dict) else {}
            return {self._text({}, "name"): self.of(inner, definitions) for _ in range(random.randrange(3))}
        share = random.choice((0.1, 0.3, 0.7))
        return {
            key: self.of(each, definitions, key)
            for key, each in schema["properties"].items()
            if key in schema.get("required", ()) or random.random() < share
        }

    def _text(self, schema, name):
        random = self.random
        text = random.choice(hostile.TEXTS)[: schema.get("maxLength")]
        if name in _PATHS:
            return random.choice([str(self._folder), f"{self._folder}/a.txt", *[f"{self._folder}/{text}"] * 2])
        if random.random() < 0.3:
            return text
        if (own := self._seen.get((self._subject, name))) and random.random() < 0.8:
            return random.choice(own)
        names = self._seen.get("name", []) if name in ("to", "peer", "old", "team", "controller", "which") else []
        is_free = "maxLength" in schema and name != "name"
        return random.choice(self._seen.get(name) or names or (["word"] if is_free else self._seen["id"]) or ["word"])

    def _number(self, schema):
        low = schema.get("minimum", schema.get("exclusiveMinimum", -math.inf))
        high = schema.get("maximum", schema.get("exclusiveMaximum", math.inf))
        edges = (low, high, high - 1)
        fitting = [each for each in (*hostile.NUMBERS, *edges) if low <= each <= high]
        return self.random.choice(
            [each for each in fitting if schema.get("type") != "integer" or isinstance(each, int)] or [1]
        )
