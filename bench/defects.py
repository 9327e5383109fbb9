"""Runs `check --search` over a copy of the public tasks, and confirms a sample of the findings with plain gcc.

Every step can be interrupted. `sweep` goes on where its journal ends.
"""

import argparse
import json
import random
import re
import shutil
import statistics
from collections import Counter
from pathlib import Path
from typing import Any

from common import SUITECOV, header, measure, row
from confirmation import confirm
from tasks import program_of

SEED = 1
# Programs of this size and more come last, as building them costs far more than the search.
LARGE_BYTES = 100_000
FORMULAS = {
    "unreach-call": ["G ! call(reach_error())"],
    "no-overflow": ["G ! overflow"],
    "valid-memsafety": ["G valid-free", "G valid-deref", "G valid-memtrack"],
    "valid-memcleanup": ["G valid-memcleanup"],
    "def-behavior": ["G def-behavior"],
    "termination": ["F end"],
}
EDGES = {"coverage-conditions": "CONDITIONEDGE", "coverage-statements": "BASICBLOCKENTRY"}

Record = dict[str, Any]


def prepare(source: Path, tasks: Path) -> None:
    """Copies the tasks, adds the property files that they lack, and puts `.c` files in place of missing `.i` files."""
    shutil.copytree(source, tasks)
    for name, formulas in FORMULAS.items():
        lines = [f"CHECK( init(main()), LTL({formula}) )\n" for formula in formulas]
        (tasks / f"properties/{name}.prp").write_text("".join(lines))
    for name, edges in EDGES.items():
        (tasks / f"properties/{name}.prp").write_text(f"COVER( init(main()), FQL(COVER EDGES(@{edges})) )\n")

    for task in tasks.glob("*/*.yml"):
        program = program_of(task)
        if not program.exists() and program.with_suffix(".c").exists():
            task.write_text(task.read_text().replace(program.name, program.with_suffix(".c").name))


def is_large(task: Path) -> bool:
    program = program_of(task)
    return program.exists() and program.stat().st_size >= LARGE_BYTES


def read_journal(folder: Path) -> dict[str, Record]:
    """The last record of each task."""
    journal = folder / "journal.jsonl"
    lines = journal.read_text().splitlines() if journal.exists() else []
    return {record["task"]: record for record in map(json.loads, lines)}


def check(folder: Path, task: str, seconds: float) -> None:
    """Checks one task, and adds its record to the journal."""
    output = Path("findings", task).parent
    flags = ["--search", str(seconds), "--backend", "gcc", "--jobs", "1", "--no-cache", "--json"]
    cost = measure([SUITECOV, "check", f"tasks/{task}", *flags, "--output", str(output)], folder, (0, 1))

    findings = json.loads(cost.output)["tasks"][0]["findings"]
    with (folder / "journal.jsonl").open("a") as journal:
        print(json.dumps({"task": task, "cpu": round(cost.cpu, 3), "findings": findings}), file=journal)


def sweep(folder: Path, seconds: float) -> None:
    """Checks the tasks in a seeded order, so that the part which is done is a random sample."""
    tasks = sorted((folder / "tasks").glob("*/*.yml"))
    random.Random(SEED).shuffle(tasks)
    done = read_journal(folder)

    for task in sorted(tasks, key=is_large):
        name = str(task.relative_to(folder / "tasks"))
        if name not in done:
            check(folder, name, seconds)


def label(finding: Record) -> str:
    """The kind of a finding, and for a finding of a run also what the test does."""
    kind: str = finding["kind"]
    message = finding["message"]
    if kind == "verdict":
        return f"verdict: {message.split()[0]}"
    if kind == "trivial":
        return "trivial: error" if "reach_error" in message else "trivial: branches"
    if kind != "undefined-behaviour":
        return kind

    patterns = {"uninitialised": "uninitialised", "overflow": "cannot be represented", "memory": "Sanitizer|bounds"}
    matching = [name for name, pattern in patterns.items() if re.search(pattern, message)]
    return f"{kind}: {matching[0] if matching else 'other'}"


def report(folder: Path, sample: int) -> None:
    """Prints the number of tasks with each sort of finding, and how many of a sample plain gcc confirms."""
    records = read_journal(folder)
    times = [record["cpu"] for record in records.values()]
    print(f"{len(records)} tasks, {sum(times) / 60:.1f} core-minutes, median {statistics.median(times):.2f} s\n")

    found: dict[str, dict[str, Record]] = {}
    for task, record in sorted(records.items()):
        for finding in record["findings"]:
            found.setdefault(label(finding), {}).setdefault(task, finding)

    unconfirmed = []
    header("Finding", "Tasks", "Sampled", "Confirmed")
    for name, findings in sorted(found.items()):
        with_test = [task for task in findings if "inputs" in findings[task]]
        chosen = random.Random(SEED).sample(with_test, min(sample, len(with_test)))
        results = Counter[bool]()
        for task in chosen:
            definition = folder / "tasks" / task
            is_confirmed = confirm(definition, program_of(definition), name, findings[task]["inputs"])
            results[is_confirmed] += 1
            unconfirmed += [] if is_confirmed else [f"{task}: {name}"]
        row(name, len(findings), len(chosen), results[True])
    print("\nNot confirmed:", *unconfirmed, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["sweep", "again", "report"], help="`again` redoes the tasks with a test")
    parser.add_argument("source", type=Path, help="the folder `original` of formalsec/Test-Comp")
    parser.add_argument("folder", type=Path, help="the folder for the copy, the journal and the tests")
    parser.add_argument("--search", type=float, default=0.2, help="seconds for each task")
    parser.add_argument("--sample", type=int, default=20, help="findings of each sort to confirm")
    parser.add_argument("--sort", default="", help="`again` redoes only the findings whose sort has these words")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()

    if not (folder / "tasks").exists():
        prepare(arguments.source, folder / "tasks")
    if arguments.step == "sweep":
        sweep(folder, arguments.search)
    elif arguments.step == "report":
        report(folder, arguments.sample)
    else:
        for task, record in read_journal(folder).items():
            if any("inputs" in finding and arguments.sort in label(finding) for finding in record["findings"]):
                check(folder, task, arguments.search)


if __name__ == "__main__":
    main()
