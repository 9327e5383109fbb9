"""Checks that Csmith programs print the same checksum with and without probes: csmith.py [COUNT]."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import TESTCOV, measure, write_suite

# Maps the memory that probes store into while they have their placeholders.
MAP = """#include <sys/mman.h>
__attribute__((constructor)) static void map(void) {
  mmap((void *)0x10000000, 1 << 22, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}
"""


def check(seed: int, folder: Path) -> str:
    """Goal, compiler and data model go round with the seed."""
    goal = ["branches", "branches", "conditions", "statements", "branches"][seed % 5]
    compiler, bits = ["gcc", "clang"][seed % 2], [32, 64][seed // 2 % 2]
    measure(["csmith", "--seed", str(seed), "--output", "csmith.c"], folder)
    measure([compiler, f"-m{bits}", "-E", "-I/usr/include/csmith", "csmith.c", "-o", "p.i"], folder)
    measure([compiler, f"-m{bits}", "-w", "p.i", "-o", "plain"], folder)
    try:
        expected = subprocess.run(
            ["./plain"], cwd=folder, capture_output=True, text=True, timeout=0.5, check=True
        ).stdout
    except (subprocess.TimeoutExpired, subprocess.CalledProcessError):
        return "left out: too slow or crashes without probes"
    flags = ["--test-suite", "s.zip", f"-{bits}", "--goal", goal, "--compiler", compiler]
    # `testcov` keeps the text that is scored, which is then built and run on its own.
    measure([TESTCOV, *flags, "p.i"], folder)
    (folder / "map.c").write_text(MAP)
    measure([compiler, f"-m{bits}", "-w", "-x", "c", "output/instrumented_p.i", "map.c", "-o", "probed"], folder)
    status = json.loads((folder / "output/results.json").read_text())[0]["Returncode"]
    return "same" if measure(["./probed"], folder).output == expected and status == 0 else f"DIFFERENT: seed {seed}"


def main() -> int:
    wanted, outcomes, seed = int(sys.argv[1]) if len(sys.argv) > 1 else 500, Counter[str](), 0
    with tempfile.TemporaryDirectory() as folder:
        write_suite(Path(folder, "s.zip"), [[]])
        while sum(count for outcome, count in outcomes.items() if not outcome.startswith("left out")) < wanted:
            seed += 1
            try:
                outcomes[check(seed, Path(folder))] += 1
            except RuntimeError as error:
                outcomes[f"FAILED: seed {seed}: {error}"] += 1
    for outcome, count in outcomes.items():
        print(count, outcome)
    return int(outcomes["same"] < wanted)


if __name__ == "__main__":
    sys.exit(main())
