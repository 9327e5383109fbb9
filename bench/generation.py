"""Compares the generator with random testing, with AFL++, and with their sequences, on public tasks."""

import argparse
import json
import os
import queue
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import SUITECOV, header, measure, row
from tasks import CATEGORIES, choose

COMMANDS = {
    "search": ["generate"],
    "random": ["generate", "--strategy", "random"],
    "afl": ["cond", "run", "--testers", "afl", "--reducer", "identity"],
    "identity": ["cond", "run", "--testers", "generate,afl", "--reducer", "identity"],
    "prune": ["cond", "run", "--testers", "generate,afl", "--reducer", "prune"],
}
# Every suite is scored alike, by the competition's rule.
COMMON = ["--backend", "gcc", "--scoring", "testcov", "--jobs", "1", "--timeout", "2", "--json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmarks", type=Path, help="the folder `c` of sv-benchmarks")
    parser.add_argument("log", type=Path, help="results are kept here, and not measured again")
    parser.add_argument("--tools", default="search,random,afl", help=",".join(COMMANDS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", default="10")
    parser.add_argument("--each", type=int, default=6, help="tasks from each category")
    parser.add_argument("--tuning", action="store_true", help="use the tasks that are never reported")
    options = parser.parse_args()
    tools, tasks = options.tools.split(","), choose(options.benchmarks, options.each, options.tuning)
    options.log.touch()
    results: dict[str, float] = dict(json.loads(line)[:2] for line in options.log.read_text().splitlines())
    cores: queue.Queue[int] = queue.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def key(task: Path, tool: str, seed: int) -> str:
        return f"{task.parent.name}/{task.name} {tool} {seed}"

    def run(job: tuple[Path, str, int]) -> None:
        task, tool, seed = job
        core = cores.get()
        with tempfile.TemporaryDirectory() as folder:
            flags = [str(task), "--time", options.seconds, "--seed", str(seed), "--output", "s.zip", "--no-cache"]
            cost = measure(
                ["taskset", "-c", str(core), SUITECOV, *COMMANDS[tool], *flags, *COMMON], Path(folder), (0, 2, 3)
            )
        cores.put(core)
        report = json.loads(cost.output)
        troubles = [step["trouble"] for step in report.get("steps", []) if step["trouble"]]
        results[key(*job)] = report["coverage"]["percent"]
        details = [
            round(cost.wall, 1),
            report.get("executions"),
            report.get("flaky_dropped"),
            report.get("error"),
            troubles,
        ]
        with options.log.open("a") as log:
            print(json.dumps([key(*job), results[key(*job)], *details]), file=log)

    # The tools take turns, so that a busy machine costs them alike.
    jobs = [(task, tool, seed) for seed in range(options.seeds) for _, task in tasks for tool in tools]
    with ThreadPoolExecutor(cores.qsize()) as pool:
        list(pool.map(run, [job for job in jobs if key(*job) not in results]))

    header("category", "tasks", *tools)
    for name in [*CATEGORIES, "all"]:
        own = [task for category, task in tasks if name in (category, "all")]
        percents = [[results[key(task, tool, seed)] for task in own for seed in range(options.seeds)] for tool in tools]
        row(name, len(own), *(f"{statistics.mean(column):.1f}" for column in percents))


if __name__ == "__main__":
    main()
