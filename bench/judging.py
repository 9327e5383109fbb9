"""Measures mutation and prioritisation. With sv-benchmarks' `c` folder, also APFD on public tasks."""

import json
import random
import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

from common import SUITECOV, header, measure, row, write_suite
from tasks import choose

STRATEGIES = ["random", "total", "additional", "cost-aware", "diversity", "history"]


def mutation(folder: Path) -> None:
    """Each mutant is also made from its one-line diff, built and run until a test differs."""
    rng = random.Random(1)
    lines = ["int printf(const char *, ...), __VERIFIER_nondet_int(void);", "int main(void) {", "unsigned s = 1, x;"]
    for _ in range(5):
        lines += ["x = __VERIFIER_nondet_int();", "for (unsigned i = 0; i < 3; i++) {"]
        for _ in range(10):
            lines += [f"if (x > {rng.randrange(9)} && x != i)", f"s = s * {rng.randrange(2, 9)} + x;"]
        lines += ["}"]
    lines += ['printf("%u", s);', "}"]
    tests = [rng.choices(range(10), k=5) for _ in range(20)]
    (folder / "p.c").write_text("\n".join(lines))
    write_suite(folder / "s.zip", tests)
    flags = ["-64", "--max-mutants", "500", "--no-cache", "--json"]
    together = measure([SUITECOV, "mutate", "p.c", "--suite", "s.zip", *flags], folder)
    mutants = json.loads(together.output)["mutants"]

    (folder / "input.c").write_text(
        'int scanf(); int __VERIFIER_nondet_int(void) { int x; scanf("%d", &x); return x; }'
    )
    measure(["gcc", "-w", "-c", "input.c"], folder)
    # The loop stops at the first test that tells the mutant apart, as suitecov does.
    loop = 'ulimit -t 1; for n in $(seq 0 19); do [ "$(./one <in$n)" = "$(cat out$n)" ] || exit 1; done'
    measure(["gcc", "p.c", "input.o", "-o", "one"], folder)
    for number, test in enumerate(tests):
        (folder / f"in{number}").write_text(" ".join(map(str, test)))
        measure(["sh", "-c", f"./one <in{number} >out{number}"], folder)
    compiling = running = 0.0
    for mutant in mutants["list"]:
        changed = list(lines)
        changed[mutant["line"] - 1] = lines[mutant["line"] - 1].replace(mutant["before"], mutant["after"])
        (folder / "one.c").write_text("\n".join(changed))
        compiling += measure(["gcc", "-w", "one.c", "input.o", "-o", "one"], folder).wall
        running += measure(["sh", "-c", loop], folder, [int(mutant["test"] is not None)]).wall
    header(
        "mutants", "of them timed out", "suitecov", "one compile each", "their runs", "faster than the compiles alone"
    )
    times = [f"{seconds:.2f} s" for seconds in (together.wall, compiling, running)]
    row(mutants["total"], mutants["timed_out"], *times, f"{compiling / together.wall:.0f} x")


def ordering(folder: Path) -> None:
    """10,000 tests over 10,000 goals, half of which each test reaches: the hardest case for greed."""
    rng = random.Random(1)
    decisions = "if (next()) y++;\n" * 5000
    (folder / "p.c").write_text(
        "unsigned __VERIFIER_nondet_uint(void), x;\nint next(void) { x = x * 1664525 + 1013904223; return x >> 31; }\n"
        f"int main(void) {{ int y = 0; x = __VERIFIER_nondet_uint();\n{decisions}}}"
    )
    write_suite(folder / "s.zip", ([rng.getrandbits(32) for _ in range(8)] for _ in range(10_000)))
    measure([SUITECOV, "run", "p.c", "--suite", "s.zip", "--backend", "gcc", "--no-stop", "-o", "saved"], folder)
    command = [SUITECOV, "prioritize", "p.c", "--suite", "s.zip", "--matrix", "saved", "-o", "o.zip", "--json"]
    seconds = []
    for name in STRATEGIES:
        history = ["--history", "saved"] if name == "history" else []
        seconds.append(json.loads(measure([*command, "--strategy", name, *history], folder).output)["seconds"])
    header(*STRATEGIES)
    row(*(f"{own:.3f} s" for own in seconds))


def apfd(folder: Path, benchmarks: Path) -> None:
    """A pool is what the generator finds for the task, filled up to 200 with random tests."""
    results: dict[str, list[float]] = {name: [] for name in STRATEGIES}
    failures, undefined = 0, 0
    for _, task in choose(benchmarks, 4, "--tuning" in sys.argv):
        rng, flags = random.Random(task.name), ["--backend", "gcc", "--timeout", "0.02", "--json"]
        measure([SUITECOV, "generate", str(task), "--executions", "1000", "--time", "3", "-o", "g.zip", *flags], folder)
        with zipfile.ZipFile(folder / "g.zip") as found:
            texts = [found.read(name) for name in found.namelist()[1:101] if found.getinfo(name).file_size < 1e5]
        values = [rng.choice([range(2), range(-1, 8), range(-100, 100)]) for _ in range(200 - len(texts))]
        write_suite(folder / "s.zip", (rng.choices(own, k=rng.choice([8, 40, 200])) for own in values))
        with zipfile.ZipFile(folder / "s.zip", "a") as pool:
            for number, text in enumerate(texts):
                pool.writestr(f"found-{number}.xml", text)
        command = [SUITECOV, "evaluate", str(task), "--suite", "s.zip", "--faults", "mutants", "--max-mutants", "100"]
        standings = json.loads(measure([*command, *flags], folder).output)["strategies"]
        failures += sum(standing["failures"] for standing in standings)
        undefined += standings[0]["apfd"] is None
        for standing in standings:
            results[standing["strategy"]] += [standing["apfd"]["mean"]] if standing["apfd"] else []
    header("tasks", "without a fault", *STRATEGIES, "failures")
    row(len(results["random"]), undefined, *(f"{statistics.mean(own):.3f}" for own in results.values()), failures)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        if len(sys.argv) > 1:
            apfd(Path(name), Path(sys.argv[1]))
        else:
            mutation(Path(name))
            ordering(Path(name))


if __name__ == "__main__":
    main()
