"""Measures the size of each form of a large report, and the time and memory to write and read it."""

import argparse
import filecmp
import tempfile
from pathlib import Path

from common import SUITECOV, header, measure, own_peak_megabytes, row, write_suite

PRELUDE = """int __VERIFIER_nondet_int(void);
unsigned long long state;
int y;
int toss(void) { state = state * 6364136223846793005ULL + 1442695040888963407ULL; return state >> 63; }
int main(void) {
  int x = __VERIFIER_nondet_int();
  state = x;
"""
COMPACT = "report-compact.zip"


def programs(goals: int) -> dict[str, str]:
    """Returns the body of `main` for each kind of matrix. Every test takes one arm of each `if`."""
    decisions = range(goals // 2)
    by_chance = "  if (toss()) y++;\n" * len(decisions)
    cases = "".join(f"    case {goal}: y++; break;\n" for goal in range(goals))
    return {
        "100 distinct rows": "  state = x % 100;\n" + by_chance,
        "each row differs in one decision": "".join(f"  if (x == {n}) y++;\n" for n in decisions),
        "every decision by chance": by_chance,
        "the same, and clang has a goal more": "  if (0) y++;\n" + by_chance,
        "every goal by chance": f"  for (int i = 0; i < {goals}; i++) switch (toss() ? i : -1) {{\n{cases}  }}\n",
    }


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"


def measure_program(title: str, folder: Path) -> None:
    run = [SUITECOV, "run", "p.c", "--suite", "s.zip", "--no-stop", "--backend", "gcc,clang", "--no-cache"]
    run_peak = own_peak_megabytes([*run, "--output", "out", "--report", "compact"], folder)
    read = measure([SUITECOV, "report", "out", "--json"], folder)
    copy = [SUITECOV, "report", "out", "--json", "--output", "copy", "--report", "compact"]
    rewrite = measure(copy, folder)
    if not filecmp.cmp(folder / "out" / COMPACT, folder / "copy" / COMPACT, shallow=False):
        raise RuntimeError(f"{title}: the report changed on its way through the compact form")

    # The JSON is counted in a pipe, as it takes gigabytes.
    json = measure(["sh", "-c", '"$0" report out --report json | wc -c', SUITECOV], folder)
    row(
        title,
        f"{int(json.output) / 1e6:,.0f} MB",
        megabytes(folder / "out" / COMPACT),
        f"{rewrite.cpu - read.cpu:.1f} s",
        f"{read.cpu:.1f} s",
        f"{run_peak:.0f} MB",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=20_000, help="the number of tests, and of goals")
    size = parser.parse_args().size

    header("Matrix", "`report.json`", "Compact", "Writing", "Reading", "Peak memory of `run`")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_suite(folder / "s.zip", ([test] for test in range(size)))
        for title, body in programs(size).items():
            (folder / "p.c").write_text(f"{PRELUDE}{body}}}\n")
            measure_program(title, folder)


if __name__ == "__main__":
    main()
