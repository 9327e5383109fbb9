"""Times `run` on suites whose tests end in different ways, to show what finding their places costs."""

import json
import tempfile
from pathlib import Path

from common import SUITECOV, header, measure, medians, row, write_suite

TESTS = 5000
ROUNDS = 9
RETURN, ABORT, CRASH, SPIN = range(4)
PROGRAM = f"""int __VERIFIER_nondet_int(void);
void abort(void);
volatile unsigned long long counter;
int main(void) {{
  int way = __VERIFIER_nondet_int();
  if (way == {ABORT}) abort();
  if (way == {CRASH}) *(volatile int *)0 = 1;
  while (way == {SPIN}) counter++;
}}
"""
SUITES = {
    "all return": [RETURN] * TESTS,
    "all abort": [ABORT] * TESTS,
    "one crashes": [CRASH] + [RETURN] * (TESTS - 1),
    "all crash": [CRASH] * TESTS,
    "one runs into a limit of 1 s": [SPIN] + [RETURN] * (TESTS - 1),
}
CRASHES = """#include <signal.h>
#include <stdlib.h>
#include <string.h>
int __VERIFIER_nondet_int(void);
int *volatile null;
int deep(int n) { return deep(n + 1) + 1; }
void overrun(int length) { char name[8]; memset(name, 'A', length); }
int main(void) {
  int way = __VERIFIER_nondet_int();
  char *block = malloc(8);
  switch (way) {
  case 0: return *null;
  case 1: return way / (way - 1);
  case 2: free(block); free(block);
  case 3: return deep(0);
  case 4: ((void (*)(void))null)();
  case 5: overrun(64);
  case 6: goto *(void *)null;
  case 7: raise(SIGKILL);
  }
}
"""


def placed_crashes(folder: Path, left_out: str) -> int:
    command = ["env", f"SUITECOV_WITHOUT={left_out}", SUITECOV, "run", "p.c", "--suite", "s.zip", "--no-stop", "--json"]
    return sum("place" in test for test in json.loads(measure(command, folder).output)["tests"])


def main() -> None:
    flags = ["--backend", "gcc", "--timeout", "1", "--no-stop", "--no-cache"]
    # `reduce` replays the suite on the same engine, and looks for no place.
    with_places = [SUITECOV, "run", "p.c", "--suite", "s.zip", *flags]
    without = [SUITECOV, "reduce", "p.c", "--suite", "s.zip", "--output", "r.zip"]
    without += [flag for flag in flags if flag != "--no-stop"]

    header(f"Of {TESTS:,} tests", "`run`", "Without places", "Difference")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "p.c").write_text(PROGRAM)
        for title, ways in SUITES.items():
            write_suite(folder / "s.zip", ([way] for way in ways))
            ours, plain = medians(ROUNDS, folder, [with_places], [without])
            row(title, f"{ours:.3f} s", f"{plain:.3f} s", f"{ours - plain:+.3f} s")

        (folder / "p.c").write_text(CRASHES)
        write_suite(folder / "s.zip", ([way] for way in range(8)))
        placed, without_stepping = (placed_crashes(folder, left_out) for left_out in ("", "stepping"))
        print(f"Of 8 kinds of crash, {placed} get a place, and {without_stepping} without stepping.")


if __name__ == "__main__":
    main()
