"""Compares our number of goals with TestCov 3.7's on a seeded sample of programs.

Each folder is one family, or holds a folder for each. Families take turns, so a sweep that is cut
short is still a fair sample. TestCov's clang set-up is its gcc set-up with two wrapper scripts.
"""

import argparse
import hashlib
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from common import ORIGINAL_TESTCOV, SUITECOV, header, row, write_suite
from tasks import has_program, program_of

EDGES = {"branches": "@DECISIONEDGE", "conditions": "@CONDITIONEDGE", "statements": "@BASICBLOCKENTRY"}
CLANG_WRAPPERS = {"gcc": "clang", "gcov": "llvm-cov gcov"}
COMPARISONS = ["clang:branches", "gcc:conditions", "gcc:statements"]


@dataclass
class Program:
    path: Path
    bits: int


def programs_in(family: Path) -> list[Program]:
    """The programs of a folder's task definitions. If it has none, its C files are taken for LP64."""
    definitions = sorted(family.glob("*.yml"))
    if not definitions:
        return [Program(path, 64) for path in sorted(family.glob("*.[ci]"))]
    usable = filter(has_program, definitions)
    return [Program(program_of(task), 64 if "LP64" in task.read_text() else 32) for task in usable]


def sample(folders: list[Path], for_tuning: bool) -> list[Program]:
    """Programs to tune on come from one half of each shuffled family, and programs to report from the other."""
    halves = []
    for family in sorted(path for folder in folders for path in [folder, *folder.iterdir()] if path.is_dir()):
        programs = programs_in(family)
        random.Random(family.name).shuffle(programs)
        halves.append(programs[for_tuning::2])

    random.Random(0).shuffle(halves)
    return [program for turn in itertools.zip_longest(*halves) for program in turn if program]


def ask_testcov(testcov: str, program: Program, compiler: str, criterion: str) -> int:
    """TestCov's number of goals, which is 0 if it fails or its one test does not count."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy = shutil.copy(program.path, folder)
        write_suite(folder / "suite.zip", [[]])
        (folder / "goal.prp").write_text(f"COVER( init(main()), FQL(COVER EDGES({EDGES[criterion]})) )\n")
        for wrapper, tool in CLANG_WRAPPERS.items() if compiler == "clang" else []:
            (folder / wrapper).write_text(f'#!/bin/sh\nexec {tool} "$@"\n')
            (folder / wrapper).chmod(0o755)

        command = [testcov, "--no-isolation", "--no-plots", "--reduction", "NONE", "--timelimit-per-run", "1"]
        command += [f"-{program.bits}", "--goal", "goal.prp", "--test-suite", "suite.zip", str(copy)]
        environment = os.environ | {"PATH": f"{folder}:{os.environ['PATH']}", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=folder, env=environment, input=b"", capture_output=True, check=False)
    count = re.search(rb"^Number of goals: (\d+)", done.stdout, re.MULTILINE)
    return int(count[1]) if count else 0


def their_total(testcov: str, answers: Path, program: Program, compiler: str, criterion: str) -> int:
    digest = hashlib.sha256(program.path.read_bytes()).hexdigest()
    answer = answers / f"{digest}-{program.bits}-{compiler}-{criterion}"
    if not answer.exists():
        answer.write_text(str(ask_testcov(testcov, program, compiler, criterion)))
    return int(answer.read_text())


def our_total(program: Program, compiler: str, criterion: str) -> int | None:
    command = [SUITECOV, "goals", str(program.path), f"-{program.bits}", "--backend", compiler, "--goal", criterion]
    done = subprocess.run([*command, "--json", "--no-cache"], capture_output=True, check=False)
    return len(json.loads(done.stdout)["goals"]) if done.returncode == 0 else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="such as the folder `c` of sv-benchmarks")
    parser.add_argument("--answers", type=Path, required=True, help="a folder that keeps TestCov's answers")
    parser.add_argument("--count", type=int, default=100, help="the number of programs")
    parser.add_argument("--compare", nargs="+", default=COMPARISONS, metavar="COMPILER:CRITERION")
    parser.add_argument("--tuning", action="store_true", help="use the programs that are never reported")
    parser.add_argument("--only-ask", action="store_true", help="only collect TestCov's answers")
    parser.add_argument("--testcov", default=ORIGINAL_TESTCOV)
    options = parser.parse_args()
    options.answers.mkdir(parents=True, exist_ok=True)

    tally: Counter[tuple[str, str]] = Counter()
    for program in sample(options.folders, options.tuning)[: options.count]:
        for comparison in options.compare:
            compiler, criterion = comparison.split(":")
            theirs = their_total(options.testcov, options.answers, program, compiler, criterion)
            if theirs == 0 or options.only_ask:
                continue

            ours = our_total(program, compiler, criterion)
            tally[comparison, "equal" if ours == theirs else "different"] += 1
            if ours != theirs:
                print(f"{program.path}, {comparison}: {ours} against TestCov's {theirs}", flush=True)

    header("comparison", "equal", "different")
    for comparison in options.compare:
        row(comparison, tally[comparison, "equal"], tally[comparison, "different"])


if __name__ == "__main__":
    main()
