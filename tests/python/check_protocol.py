"""Holds a conversation with `suitecov serve` to its schema: check_protocol.py PAIRS.json"""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

DOCS = Path(__file__).resolve().parents[2] / "docs"
REQUESTS = ["run", "run_many", "goals", "frontier", "write", "info"]

schemas = [(path.name, json.loads(path.read_text())) for path in DOCS.glob("*.schema.json")]
registry = Registry().with_resources((name, Resource.from_contents(schema)) for name, schema in schemas)
ANSWERS = [kind["title"] for kind in dict(schemas)["serve.schema.json"]["$defs"]["answer"]["anyOf"]]


def part(name, **more):
    return Draft202012Validator({"$ref": f"serve.schema.json#/$defs/{name}", **more}, registry=registry)


kinds = set()
for request, answer in json.loads(Path(sys.argv[1]).read_text()):
    # The schema takes the requests that the server takes, and names every key of an answer.
    assert part("request").is_valid(request) == ("error" not in answer), request
    part("answer", unevaluatedProperties=False).validate(answer)

    kind = "error" if "error" in answer else next(name for name in REQUESTS if name in request)
    part(f"answer/anyOf/{ANSWERS.index(kind)}").validate(answer)
    assert not part("answer").is_valid({key: {} for key in answer}), answer
    kinds.add(kind)

assert kinds == {*REQUESTS, "error"}, kinds
