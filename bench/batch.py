"""Compares one batch with the same work as single `testcov` calls, and its memory at two sizes."""

import csv
import random
import shutil
import tempfile
from pathlib import Path

from common import ROOT, SUITECOV, TESTCOV, header, measure, own_peak_megabytes, row, write_suite

GENERATORS = [f"g{number}" for number in range(10)]
BACKENDS = [[], ["--format"], ["--compiler", "clang"], ["--compiler", "clang", "--format"]]
DEFINITION = """format_version: '2.0'
input_files: {name}.c
properties: [{{property_file: coverage-branches.prp}}]
options: {{language: C, data_model: ILP32}}
"""


def write_tasks(folder: Path, count: int) -> None:
    """Each task has about 200 goals, and each suite 10 tests of 20 inputs."""
    (folder / "tasks").mkdir(parents=True)
    shutil.copy(ROOT / "sv-samples/properties/coverage-branches.prp", folder / "tasks")
    for number in range(count):
        choose = random.Random(number)
        rules = "".join(
            f"if (x == {choose.randrange(9)} && state == {choose.randrange(12)}) state = {choose.randrange(12)};\n"
            for _ in range(100)
        )
        loop = f"for (int state = 0;;) {{ int x = __VERIFIER_nondet_int();\n{rules}}}"
        (folder / f"tasks/t{number}.c").write_text(f"int __VERIFIER_nondet_int(void);\nint main(void) {{ {loop} }}\n")
        (folder / f"tasks/t{number}.yml").write_text(DEFINITION.format(name=f"t{number}"))
        for name in GENERATORS:
            write_suite(folder / f"{name}/t{number}.zip", (choose.choices(range(9), k=20) for _ in range(10)))


def batch(output: str) -> list[str]:
    flags = ["--rules", "test-comp", "--no-cache", "--output", output]
    return [SUITECOV, "batch", "--tasks", "tasks", "--suites", *GENERATORS, *flags]


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        write_tasks(small, 100)
        together, singly = measure(batch("out"), small).cpu, 0.0
        for result in csv.DictReader((small / "out/results.csv").read_text().splitlines()):
            flags = ["--no-plots", "--disable-info-files", "--test-suite", result["suite"], result["task"]]
            calls = [measure([TESTCOV, *backend, *flags], small) for backend in BACKENDS]
            singly += sum(call.cpu for call in calls)
            if max(float(call.output.split("Coverage: ")[1].split("%")[0]) for call in calls) != float(
                result["percent"]
            ):
                raise RuntimeError(f"batch and testcov disagree on {result}")
        header("workload", "batch", "beside", "ratio")
        row(
            "100 tasks x 10 x 4",
            f"{together:.1f} s CPU",
            f"single calls {singly:.1f} s CPU",
            f"{together / singly:.3f}",
        )

        write_tasks(large, 1000)
        few, many = (own_peak_megabytes(batch("again"), folder) for folder in [small, large])
        row("1,000 tasks", f"{many:.1f} MB", f"100 tasks {few:.1f} MB", f"{many / few:.2f}")


if __name__ == "__main__":
    main()
