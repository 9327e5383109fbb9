"""Times `run` on suites whose tests end in different ways, to show what an ending and its place cost."""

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

    header(f"Of {TESTS:,} tests", "`run`", "Over the first")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "p.c").write_text(PROGRAM)
        sides = []
        for number, ways in enumerate(SUITES.values()):
            write_suite(folder / f"{number}.zip", ([way] for way in ways))
            sides.append([[SUITECOV, "run", "p.c", "--suite", f"{number}.zip", *flags]])

        times = medians(ROUNDS, folder, *sides)
        for title, seconds in zip(SUITES, times):
            row(title, f"{seconds:.3f} s", f"{seconds / times[0]:.2f} x")

        (folder / "p.c").write_text(CRASHES)
        write_suite(folder / "s.zip", ([way] for way in range(8)))
        placed, without_stepping = (placed_crashes(folder, left_out) for left_out in ("", "stepping"))
        print(f"Of 8 kinds of crash, {placed} get a place, and {without_stepping} without stepping.")


if __name__ == "__main__":
    main()
