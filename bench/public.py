"""Times the validation of public tasks, with four backends, beside one `gcc -c` of each."""

import argparse
import random
import re
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path

from common import SUITECOV, header, medians, row, write_suite
from tasks import CATEGORIES, choose, program_of

TASKS_OF_EACH_CATEGORY = 6
TESTS = 30
INPUTS = 100
SECONDS_FOR_A_TEST = 0.5
# The lowest and the highest value of a test. Small values pass the checks that many tasks begin with.
RANGES = [(0, 1), (0, 6), (1, 6), (-10, 10), (0, 100), (-1000, 1000)]


@dataclass
class Workload:
    category: str
    task: Path
    suite: Path

    def validation(self) -> list[str]:
        """The command that validates the suite with every backend, and takes nothing from an earlier run."""
        limit = ["--timeout", str(SECONDS_FOR_A_TEST)]
        return [SUITECOV, "run", str(self.task), "--suite", str(self.suite), *limit, "--no-cache"]

    def compilation(self) -> list[str]:
        """The command that compiles the program once, for the task's data model."""
        bits = "-m64" if re.search(r"data_model: *LP64", self.task.read_text()) else "-m32"
        return ["gcc", "-O0", bits, "-w", "-c", str(program_of(self.task)), "-o", "plain.o"]


def seeded_tests(task: Path) -> list[list[int]]:
    """The inputs of each test. They depend only on the names of the task and its folder."""
    chance = random.Random(f"{task.parent.name}/{task.name}")
    ranges = [chance.choice(RANGES) for _ in range(TESTS)]
    return [[chance.randint(low, high) for _ in range(INPUTS)] for low, high in ranges]


def workload(category: str, task: Path, folder: Path) -> Workload:
    """Writes the suite of a task into a folder."""
    suite = folder / f"{task.parent.name}-{task.stem}.zip"
    write_suite(suite, seeded_tests(task))
    return Workload(category, task, suite)


def workloads(root: Path, folder: Path, each: int = TASKS_OF_EACH_CATEGORY, for_tuning: bool = False) -> list[Workload]:
    """Chooses the tasks from sv-benchmarks' `c` folder, and writes their suites."""
    return [workload(category, task, folder) for category, task in choose(root, each, for_tuning)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", type=Path, help="the folder `c` of sv-benchmarks")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--each", type=int, default=TASKS_OF_EACH_CATEGORY, help="tasks from each category")
    parser.add_argument("--tuning", action="store_true", help="use the tasks that are never reported")
    parser.add_argument("--by-task", action="store_true", help="also print a row for each task")
    options = parser.parse_args()

    header("tasks", "suitecov", "gcc -c", "ratio")
    times: list[tuple[str, float, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        for work in workloads(options.benchmarks, Path(folder), options.each, options.tuning):
            ours, plain = medians(options.rounds, Path(folder), [work.validation()], [work.compilation()])
            times.append((work.category, ours, plain))
            if options.by_task:
                name = f"{work.task.parent.name}/{work.task.stem}"
                row(name, f"{ours:.3f} s", f"{plain:.3f} s", f"{ours / plain:.2f} x")

    for name in [*CATEGORIES, "all"]:
        own = [(ours, plain, ours / plain) for category, ours, plain in times if name in (category, "all")]
        if own:
            ours, plain, ratio = (statistics.median(column) for column in zip(*own))
            row(f"{name}, median of {len(own)}", f"{ours:.3f} s", f"{plain:.3f} s", f"{ratio:.2f} x")


if __name__ == "__main__":
    main()
