"""Compares a round trip to `serve` from Python with a cached `run`, and watches memory over a million tests."""

import os
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import ROOT, SUITECOV, header, measure, row, write_suite

sys.path.insert(0, str(ROOT / "python"))
os.environ["SUITECOV_BINARY"] = SUITECOV

import suitecov  # noqa: E402

ROUNDS = 15
TESTS_IN_A_ROUND = 2000
CHECKPOINTS = [1_000, 10_000, 100_000, 1_000_000]
SMALL = ROOT / "sv-samples/controlflow/vending_machine.c"
# A test that makes a system call cannot be replayed in place.
FORKED = "int getppid(void);\n__attribute__((constructor)) void ask(void) { getppid(); }\n"
# Before the program starts, a tenth of the tests make a system call, and another tenth crash.
MIXED = """#undef main
int getppid(void);
int main(void) {
  int way = __VERIFIER_nondet_int();
  if (way == 7) getppid();
  if (way == 9) *(volatile int *)0 = 1;
  return original_main();
}
"""


def random_test() -> list[int]:
    return random.choices([0, 1, 1, 1, 2, 2, 3, 7, 9, 4711], k=10)


def with_many_goals(decisions: int) -> str:
    lines = "".join(f"if (x == {number}) y++;\n" for number in range(decisions))
    return f"int __VERIFIER_nondet_int(void);\nint main(void) {{ int x = __VERIFIER_nondet_int(), y = 0;\n{lines}}}\n"


def seconds_for_each(work: Callable[[list[list[int]]], object]) -> float:
    tests = [random_test() for _ in range(TESTS_IN_A_ROUND)]
    started = time.perf_counter()
    work(tests)
    return (time.perf_counter() - started) / len(tests)


def compare(title: str, program: Path) -> None:
    """The ways take turns, so a slow moment costs them alike."""
    folder = program.parent
    write_suite(folder / "s.zip", [random_test()])
    run = [SUITECOV, "run", str(program), "--suite", "s.zip"]
    measure(run, folder)

    with suitecov.Session(program) as session:
        ways: list[Callable[[], float]] = [
            lambda: measure(run, folder).wall,
            lambda: measure([*run, "--backend", "gcc"], folder).wall,
            lambda: seconds_for_each(lambda tests: [session.run(test) for test in tests]),
            lambda: seconds_for_each(session.run_many),
        ]
        times = [[way() for way in ways] for _ in range(ROUNDS)]

    whole, gcc, one, many = (statistics.median(column) for column in zip(*times))
    runs = [f"{seconds * 1e3:.1f} ms" for seconds in (whole, gcc)]
    row(title, *runs, f"{one * 1e6:.0f} µs", f"{one / whole:.2%}, {one / gcc:.2%}", f"{many * 1e6:.0f} µs")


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
            for _ in range(done, checkpoint):
                session.run(random_test())
            sizes.append(f"{megabytes_below(os.getpid()):.1f} MB")
    row(title, *sizes)


def main() -> None:
    random.seed(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SUITECOV_CACHE_DIR"] = str(folder / "cache")
        (folder / "small.c").write_text(SMALL.read_text())
        (folder / "forked.c").write_text(SMALL.read_text() + FORKED)
        (folder / "mixed.c").write_text(f"#define main original_main\n{SMALL.read_text()}{MIXED}")
        (folder / "large.c").write_text(with_many_goals(2000))

        header("Program", "Cached `run`", "With gcc alone", "Round trip", "Share of each", "A test of `run_many`")
        compare("15 goals", folder / "small.c")
        compare("15 goals, forked", folder / "forked.c")
        compare("4,000 goals", folder / "large.c")

        print()
        header("Server and sandbox, after", *(f"{tests:,} tests" for tests in CHECKPOINTS))
        watch_memory("one request each; a tenth are forked, a tenth crash", folder / "mixed.c")


if __name__ == "__main__":
    main()
