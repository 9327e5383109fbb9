"""Measures in Chromium how fast the HTML reports open, scroll and answer at full size."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from common import ROOT, SUITECOV, header, measure, row, write_suite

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
            ("the same, most decisions by chance", 10_000, "{n} % 8 && toss()"),
        ]
        for title, size, condition in runs:
            time_page(title, "run", run_page(folder, size, condition), verbose)


if __name__ == "__main__":
    main()
