"""Holds the shortcuts of replay against a plain run, on public tasks, and fails if any result differs.

The shortcuts are replay in place, proofs that a test is endless, and ending long tests early.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from common import SUITECOV, header, measure, row, write_suite
from public import TASKS_OF_EACH_CATEGORY, TESTS, seeded_tests
from tasks import choose, has_program

# A test with less than 2 s left is never ended early, so a lower limit would leave that untried.
SECONDS_FOR_A_TEST = 2.5
TERMINATION_TESTS = 3
# The keys of a row that say what the test did, and not what it cost.
RESULT_KEYS = ["ending", "exit_status", "signal", "error_hit", "inputs_used", "goals"]
COUNTED_BY_TESTCOV = {"returned", "exited", "inputs_exhausted", "unreadable_value", "aborted", "error_reached"}

Report = dict[str, Any]


def validate(task: Path, folder: Path, prefix: list[str], flags: list[str]) -> tuple[Report, float]:
    """Gives the report of one run, and its wall time."""
    command = [*prefix, SUITECOV, "run", str(task), "--suite", "s.zip", "--timeout", str(SECONDS_FOR_A_TEST)]
    cost = measure([*command, *flags, "--output", "out"], folder, statuses=(0, 1, 2))
    return json.loads((folder / "out/report.json").read_text()), cost.wall


def matrices(report: Report) -> list[Report]:
    return [backend["matrix"] for backend in report["backends"] if backend.get("matrix")]


def rows(report: Report) -> list[Report]:
    return [test for matrix in matrices(report) for test in matrix["rows"]]


def best_percent_under_testcov(report: Report) -> float:
    """The score that the competition's rule gives, worked out from the rows of a whole run."""

    def percent(matrix: Report) -> float:
        counted = [test for test in matrix["rows"] if test["ending"] in COUNTED_BY_TESTCOV]
        covered = {goal for test in counted for goal in test["goals"]}
        return 100 * len(covered) / len(matrix["goals"]) if matrix["goals"] else 100.0 * bool(counted)

    return max(map(percent, matrices(report)))


def compare(task: Path, tests: int, folder: Path, totals: Counter[str]) -> list[str]:
    """Runs one task in every way, adds to the totals, and gives the differences."""
    write_suite(folder / "s.zip", seeded_tests(task)[:tests])
    cached = ["env", f"SUITECOV_CACHE_DIR={folder}/cache"]

    strict, _ = validate(task, folder, cached, ["--scoring", "testcov"])
    if strict["verdict"] == "ERROR":
        totals["tasks that do not build"] += 1
        return []
    usual, usual_seconds = validate(task, folder, cached, [])
    plain, plain_seconds = validate(task, folder, [*cached, "SUITECOV_PLAIN_REPLAY=1"], ["--no-stop"])

    differences = []
    if usual["verdict"] != plain["verdict"]:
        differences.append(f"verdict {usual['verdict']} against {plain['verdict']}")
    if usual["coverage"]["percent"] != plain["coverage"]["percent"]:
        differences.append(f"score {usual['coverage']} against {plain['coverage']}")
    if abs(strict["coverage"]["percent"] - best_percent_under_testcov(plain)) > 1e-9:
        differences.append(f"score under testcov {strict['coverage']} against {best_percent_under_testcov(plain)}")

    for own, other in zip(matrices(usual), matrices(plain)):
        for test in own["rows"]:
            is_cut_off = test["ending"] in ("unfinished", "timeout", "out_of_memory") and not test.get("proved_endless")
            expected = other["rows"][test["index"]]
            if not is_cut_off and any(test[key] != expected[key] for key in RESULT_KEYS):
                differences.append(f"{test['name']} is {test['ending']} against {expected['ending']}")
            totals["rows compared"] += not is_cut_off

    totals["tasks"] += 1
    totals["timeouts of the plain runs"] += sum(test["ending"] == "timeout" for test in rows(plain))
    totals["tests proved endless"] += sum(bool(test.get("proved_endless")) for test in rows(usual))
    totals["timeouts left"] += sum(test["ending"] == "timeout" and "proved_endless" not in test for test in rows(usual))
    totals["milliseconds, plain"] += round(1000 * plain_seconds)
    totals["milliseconds, with shortcuts"] += round(1000 * usual_seconds)
    return differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", type=Path, help="the folder `c` of sv-benchmarks")
    root = parser.parse_args().benchmarks.resolve()

    groups = {
        "60 tasks": ([task for _, task in choose(root, TASKS_OF_EACH_CATEGORY)], TESTS),
        "termination-*": (list(filter(has_program, sorted(root.glob("termination-*/*.yml")))), TERMINATION_TESTS),
    }
    has_differences = False
    for name, (tasks, tests) in groups.items():
        totals: Counter[str] = Counter()
        for task in tasks:
            with tempfile.TemporaryDirectory() as folder:
                differences = compare(task, tests, Path(folder), totals)
            totals["tasks with a difference"] += bool(differences)
            if differences:
                has_differences = True
                print(f"{task.parent.name}/{task.name}: {'; '.join(differences[:3])}", file=sys.stderr)

        header(name, "")
        for label, count in totals.items():
            row(label, str(count))
    sys.exit(has_differences)


if __name__ == "__main__":
    main()
