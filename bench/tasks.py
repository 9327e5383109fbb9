"""Chooses public tasks from a copy of sv-benchmarks' `c` folder, the same ones every time."""

import random
import re
from pathlib import Path

# Test-Comp's sub-categories, by the folders that belong to them.
CATEGORIES = {
    "Arrays": "array-.*",
    "BitVectors": "bitvector.*",
    "ControlFlow": "ntdrivers-simplified|openssl-simplified|locks",
    "ECA": "eca-rers2012|psyco",
    "Floats": "float.*",
    "Loops": "loop.*|nla-digbench",
    "Recursive": "recursive.*",
    "Sequentialized": "systemc|seq-mthreaded",
    "Termination": "termination-.*",
    "XCSP": "xcsp",
}
LARGEST_PROGRAM = 400_000


def program_of(definition: Path) -> Path:
    """The first input file that a task's definition names."""
    name: str = re.findall(r"^input_files: *['\"]?([^'\"\s]+)", definition.read_text(), re.MULTILINE)[0]
    return definition.parent / name


def has_program(definition: Path) -> bool:
    """Whether a task's program is there, and not too large."""
    # The wider pattern of `program_of` would admit more tasks, and so change every seeded choice.
    named = re.search(r"input_files: *'([^']+)'", definition.read_text())
    program = definition.parent / (named[1] if named else "none")
    return program.is_file() and program.stat().st_size <= LARGEST_PROGRAM


def is_usable(definition: Path) -> bool:
    return "coverage-branches" in definition.read_text() and has_program(definition)


def choose(root: Path, each: int, for_tuning: bool = False) -> list[tuple[str, Path]]:
    """Tasks to tune on come from one end of each shuffled category, and tasks to report from the other."""
    chosen = []
    for category, folders in CATEGORIES.items():
        tasks = [task for task in sorted(root.glob("*/*.yml")) if re.fullmatch(folders, task.parent.name)]
        tasks = [task for task in tasks if is_usable(task)]
        random.Random(category).shuffle(tasks)
        half = len(tasks) // 2
        chosen += [(category, task.resolve()) for task in (tasks[half:] if for_tuning else tasks[:half])[:each]]
    return chosen
