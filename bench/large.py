"""Sets the CPU time of validating large programs beside that of one gcc and one clang compile of each."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import SUITECOV, header, measure, row, write_suite
from public import seeded_tests

SECONDS_FOR_A_TEST = 3


def costs(program: Path, bits: int, rounds: int, folder: Path) -> tuple[float, float]:
    """The median CPU time of a validation with four backends, and that of the two compiles. They take turns."""
    write_suite(folder / "suite.zip", seeded_tests(program))
    validation = [SUITECOV, "run", str(program), f"-{bits}", "--suite", "suite.zip", "--no-cache"]
    validation += ["--rules", "test-comp", "--timeout", str(SECONDS_FOR_A_TEST)]
    flags = ["-O0", "-w", f"-m{bits}", "-c", str(program), "-o", "plain.o"]

    def one_round() -> tuple[float, float]:
        # clang rejects the assembly of some drivers.
        floor = measure(["gcc", *flags], folder).cpu + measure(["clang", *flags], folder, statuses=(0, 1)).cpu
        return measure(validation, folder).cpu, floor

    own, floor = zip(*[one_round() for _ in range(rounds)])
    return statistics.median(own), statistics.median(floor)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ilp32", type=Path, nargs="*", default=[], metavar="PROGRAM")
    parser.add_argument("--lp64", type=Path, nargs="*", default=[], metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    programs = [(path, 32) for path in options.ilp32] + [(path, 64) for path in options.lp64]
    if not programs:
        parser.error("name some programs with --ilp32 or --lp64")

    header("program", "suitecov", "both compiles", "ratio")
    times = []
    with tempfile.TemporaryDirectory() as folder:
        for program, bits in programs:
            own, floor = costs(program.resolve(), bits, options.rounds, Path(folder))
            row(program.name, f"{own:.2f} s", f"{floor:.2f} s", f"{own / floor:.1f} x")
            times.append((own, floor))

    own, floor = (sum(column) for column in zip(*times))
    row("median", "", "", f"{statistics.median(one / other for one, other in times):.2f} x")
    row("in all", f"{own:.2f} s", f"{floor:.2f} s", f"{own / floor:.2f} x")


if __name__ == "__main__":
    main()
