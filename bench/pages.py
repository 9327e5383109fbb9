"""Measures in Chromium how fast the HTML reports open, scroll and answer at full size."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from common import ROOT, SUITECOV, header, measure, row, write_suite
from large_batch import TASKS, write_journal

DECISIONS_IN_FUNCTION = 10
LINES_FOR_DECISION = 14
PRELUDE = """int __VERIFIER_nondet_int(void);
unsigned long long state;
int x, y;
int toss(void) { state = state * 6364136223846793005ULL + 1442695040888963407ULL; return state >> 63; }
"""


def program(decisions: int, condition: str) -> str:
    """Returns a program with 14 lines for each `if`, whose condition may use its number `{n}`."""
    filler = '    y = (y * 31 + sizeof "text") % 1000003; /* The value stays small. */\n' * (LINES_FOR_DECISION - 2)
    functions: list[str] = []
    for first in range(0, decisions, DECISIONS_IN_FUNCTION):
        numbers = range(first, first + DECISIONS_IN_FUNCTION)
        body = "".join(f"  if ({condition.format(n=n)}) {{\n{filler}  }}\n" for n in numbers)
        functions.append(f"void step_{len(functions)}(void) {{\n{body}}}\n")

    calls = "".join(f"  step_{number}();\n" for number in range(len(functions)))
    return f"{PRELUDE}{''.join(functions)}int main(void) {{\n  state = x = __VERIFIER_nondet_int();\n{calls}}}\n"


def run_page(folder: Path, size: int, condition: str) -> Path:
    """Validates `size` tests of 20 inputs against `size` goals, with gcc and clang."""
    (folder / "p.c").write_text(program(size // 2, condition))
    write_suite(folder / "s.zip", (range(test, test + 20) for test in range(size)))

    flags = ["--no-stop", "--backend", "gcc,clang", "--no-cache", "--output", "out", "--report", "compact"]
    measure([SUITECOV, "run", "p.c", "--suite", "s.zip", *flags], folder)
    return folder / "out/report.html"


def batch_pages(folder: Path, tasks: int) -> tuple[Path, Path]:
    """Writes the overview of a generated batch of 21 tools, and its comparison with another."""
    for seed, name in enumerate(["before", "after"]):
        write_journal(folder / name, tasks, seed)

    measure([SUITECOV, "merge", "after", "--output", "after"], folder)
    measure([SUITECOV, "diff", "before", "after", "--output", "after"], folder)
    return folder / "after/index.html", folder / "after/diff.html"


def time_page(title: str, kind: str, page: Path, verbose: bool) -> None:
    figures = json.loads(measure(["node", "tests/browser/measure.js", kind, str(page)], ROOT).output)
    frames = sorted(figures["frames"])

    row(
        title,
        f"{page.stat().st_size / 1e6:.1f} MB",
        f"{statistics.median(figures['openings']) / 1000:.2f} s",
        f"{statistics.median(frames):.0f} ms",
        f"{frames[len(frames) * 95 // 100]:.0f} ms",
        f"{max(milliseconds for _, milliseconds in figures['steps']):.0f} ms",
    )
    for step, milliseconds in figures["steps"] if verbose else []:
        print(f"    {milliseconds:4.0f} ms  {step}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--verbose", action="store_true", help="also print the time of each step")
    verbose = parser.parse_args().verbose

    header("Page", "Size", "Opens in", "Frame, median", "Frame, 95th percentile", "Slowest step")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = [
            ("run: 300 goals and tests", 300, "x == {n} * 3"),
            ("run: 70,000 lines, 10,000 goals and tests", 10_000, "x == {n} * 3"),
            ("the same, every decision by chance", 10_000, "toss()"),
        ]
        for title, size, condition in runs:
            time_page(title, "run", run_page(folder, size, condition), verbose)

        time_page("batch: 100 tasks, 21 tools", "batch", batch_pages(folder / "small", 100)[0], verbose)
        overview, comparison = batch_pages(folder / "large", TASKS)
        time_page("batch: 16,000 tasks, 21 tools", "batch", overview, verbose)
        time_page("`diff` of two such batches", "batch", comparison, verbose)


if __name__ == "__main__":
    main()
