"""Compares a round trip to `serve` from Python with a cached `run`, and watches memory over a million tests."""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from common import ROOT, SUITECOV, header, measure, row, write_suite

sys.path.insert(0, str(ROOT / "python"))
os.environ["SUITECOV_BINARY"] = SUITECOV

import suitecov  # noqa: E402

Argument = TypeVar("Argument")

ROUNDS = 31
TESTS_IN_A_ROUND = 500
TESTS_IN_A_REQUEST = 50
CHECKPOINTS = [1_000, 10_000, 100_000, 1_000_000]
SMALL = ROOT / "sv-samples/controlflow/vending_machine.c"
# A test that makes a system call cannot be replayed in place.
FORKED = "int getppid(void);\n__attribute__((constructor)) void ask(void) { getppid(); }\n"


def random_test() -> list[int]:
    return random.choices([0, 1, 1, 1, 2, 2, 3, 7, 9, 4711], k=10)


def with_many_goals(decisions: int) -> str:
    lines = "".join(f"if (x == {number}) y++;\n" for number in range(decisions))
    return f"int __VERIFIER_nondet_int(void);\nint main(void) {{ int x = __VERIFIER_nondet_int(), y = 0;\n{lines}}}\n"


def seconds_of(work: Callable[[Argument], object], argument: Argument) -> float:
    started = time.perf_counter()
    work(argument)
    return time.perf_counter() - started


def compare(title: str, program: Path) -> None:
    """The ways take turns, so a slow moment costs them alike. Each `run` and each round trip is timed alone."""
    folder = program.parent
    write_suite(folder / "s.zip", [random_test()])
    run = [SUITECOV, "run", str(program), "--suite", "s.zip"]
    measure(run, folder)

    runs, trips, in_bulk = [], [], []
    with suitecov.Session(program) as session:
        for _ in range(ROUNDS):
            tests = [random_test() for _ in range(TESTS_IN_A_ROUND)]
            runs.append(measure(run, folder).wall)
            trips += [seconds_of(session.run, test) for test in tests]
            in_bulk.append(seconds_of(session.run_many, tests) / len(tests))

    whole, trip = statistics.median(runs), statistics.median(trips)
    shares = [f"{trip / whole:.2%}", f"{statistics.mean(trips) / statistics.mean(runs):.2%}"]
    row(title, f"{whole * 1e3:.1f} ms", f"{trip * 1e6:.0f} µs", *shares, f"{statistics.median(in_bulk) * 1e6:.0f} µs")


def megabytes_below(process: int) -> float:
    """The resident memory of all processes that descend from one."""
    total = 0.0
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in children.read_text().split():
            pages = int(Path(f"/proc/{child}/statm").read_text().split()[1])
            total += pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + megabytes_below(int(child))
    return total


def watch_memory(title: str, program: Path) -> None:
    sizes = []
    with suitecov.Session(program) as session:
        for done, checkpoint in zip([0, *CHECKPOINTS], CHECKPOINTS):
            for _ in range(done, checkpoint, TESTS_IN_A_REQUEST):
                session.run_many(random_test() for _ in range(TESTS_IN_A_REQUEST))
            sizes.append(f"{megabytes_below(os.getpid()):.1f} MB")
    row(title, *sizes)


def main() -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SUITECOV_CACHE_DIR"] = str(folder / "cache")
        (folder / "small.c").write_text(SMALL.read_text())
        (folder / "forked.c").write_text(SMALL.read_text() + FORKED)
        (folder / "large.c").write_text(with_many_goals(2000))

        header("Program", "Cached `run`", "Round trip", "Share", "Share of the means", "A test of `run_many`")
        compare("15 goals", folder / "small.c")
        compare("15 goals, forked", folder / "forked.c")
        compare("4,000 goals", folder / "large.c")

        print()
        header("Server and sandbox, after", *(f"{tests:,} tests" for tests in CHECKPOINTS))
        watch_memory("15 goals", folder / "small.c")


if __name__ == "__main__":
    main()
