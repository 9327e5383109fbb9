"""A prioritiser for `--strategy cmd:...`: tests with more goals come first."""

import json
import sys


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if request["phase"] == "initialize":
            print("{}", flush=True)
        else:
            tests = sorted(request["tests"], key=lambda test: -len(test["goals"]))
            print(json.dumps({"order": [test["id"] for test in tests]}), flush=True)


if __name__ == "__main__":
    main()
