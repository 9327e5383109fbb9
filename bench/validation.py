"""Times validation beside TestCov 3.7 and beside the floor. Arguments choose workloads by name."""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from common import ORIGINAL_TESTCOV, SUITECOV, TESTCOV, header, measure, medians, own_peak_megabytes, row, write_suite

HEAD = "int __VERIFIER_nondet_int(void);\n"
SMALL = """int main(void) {
  int x = __VERIFIER_nondet_int(), y = 0;
  if (x == -2) for (unsigned long long n = 0;; n++) {}
  for (int i = 0; i < x % 8; i++) if (x & (1 << i)) y++; else y--;
  if (y > 100) return 2;
  return y > 0;
}
"""
FIXED_POINT = "int main(void) { for (int x = __VERIFIER_nondet_int(); x != 0; x = x / 2 + 3) {} }\n"
HEAP = """void *malloc(unsigned), free(void *);
int main(void) {
  int x = __VERIFIER_nondet_int(), n = x % 8 + 1, sum = 0, *cells = malloc(n * sizeof *cells);
  for (int i = 0; i < n; i++) cells[i] = x & (1 << i) ? 1 : -1;
  for (int i = 0; i < n; i++) if (cells[i] > 0) sum++;
  free(cells);
  if (sum > 100) return 2;
  return sum > 3;
}
"""
LOOP = """int main(void) {
  unsigned n = __VERIFIER_nondet_int(), sum = 0;
  for (unsigned i = 0; i < n; i++) if (i & 1) sum += i; else sum ^= i;
  return sum == 1;
}
"""
READER = "int main(void) { for (int sum = 0;;) if (__VERIFIER_nondet_int() > 4) sum++; else if (sum < 0) return 1; }\n"
INPUT = "int atoi(const char *); char *getenv(const char *);\n" + (
    'int __VERIFIER_nondet_int(void) { char *x = getenv("X"); return x ? atoi(x) : 0; }\n'
)
FORKS = """#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int count, char **arguments) {
  for (int left = atoi(arguments[count - 1]); left > 0; left--) { if (fork() == 0) _exit(0); wait(0); }
}
"""
RUN = [SUITECOV, "run", "p.c", "--suite", "s.zip", "-32", "--no-stop", "--no-cache"]
GCC = [*RUN, "--backend", "gcc"]
PLAIN_REPLAY = ["env", "SUITECOV_PLAIN_REPLAY=1"]


def eca_program() -> str:
    """In the style of the RERS tasks: 70,000 lines and 10,000 goals."""
    choose = random.Random(1)
    lines = [f"int a{n} = {n % 5};" for n in range(40)]

    def term() -> str:
        return f"a{choose.randrange(40)} == {choose.randrange(5)}"

    for function in range(100):
        lines.append(f"void step{function}(int input) {{")
        for _ in range(50):
            lines.append(f"  if (((input == {choose.randrange(6)}) && ({term()})) && (({term()}) || ({term()}))) {{")
            lines += [f"    a{choose.randrange(40)} = {choose.randrange(5)};" for _ in range(12)] + ["  }"]
        lines.append("}")
    calls = "".join(f"step{function}(input);" for function in range(100))
    lines.append(f"int main(void) {{ for (;;) {{ int input = __VERIFIER_nondet_int(); {calls} }} }}")
    return "\n".join(lines)


class Benchmark:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name, text, flags in [("input", INPUT, "-c"), ("forks", FORKS, "-O2")]:
            (folder / f"{name}.c").write_text(text)
            measure(["gcc", "-m32", flags, f"{name}.c", "-o", name], folder)

    def set_up(self, program: str, tests: int, inputs: int = 1) -> None:
        (self.folder / "p.c").write_text(HEAD + program)
        choose = random.Random(tests)
        write_suite(
            self.folder / "s.zip", (choose.choices(range(6 if inputs > 1 else 999), k=inputs) for _ in range(tests))
        )

    @staticmethod
    def floor(tests: int) -> list[list[str]]:
        return [
            ["gcc", "-O0", "-m32", "-w", "p.c", "input", "-o", "plain"],
            ["taskset", "-c", "0", "./forks", str(tests)],
        ]

    def against_floor(self, name: str, tests: int, rounds: int, target: float) -> None:
        ours, floor = medians(rounds, self.folder, [GCC], self.floor(tests))
        row(name, f"{ours:.3f} s", f"floor {floor:.3f} s", f"{ours / floor:.2f} x", f"at most {target} x")

    def one(self) -> None:
        self.set_up(SMALL, 1)
        self.against_floor("small program, 1 test", 1, 41, 1.5)

    def testcov(self) -> None:
        self.set_up(SMALL, 1000)
        flags = ["--no-isolation", "--no-plots", "--test-suite", "s.zip", "p.c"]
        theirs = measure([ORIGINAL_TESTCOV, *flags], self.folder)
        if theirs.output != measure([TESTCOV, *flags], self.folder).output:
            raise RuntimeError("the two validators disagree")
        ours, floor = medians(15, self.folder, [GCC], self.floor(1000))
        beside = f"TestCov {theirs.wall:.0f} s, {theirs.wall / floor:.0f} x the floor"
        row(
            "small program, 1,000 tests",
            f"{ours:.3f} s",
            beside,
            f"{theirs.wall / ours:.0f} x faster",
            "at least 700 x",
        )

    def many(self) -> None:
        self.set_up(SMALL, 10_000)
        self.against_floor("small program, 10,000 tests", 10_000, 9, 1.0)
        self.set_up(HEAP, 10_000)
        self.against_floor("small program that uses malloc, 10,000 tests", 10_000, 9, 0.3)

    def eca(self) -> None:
        self.set_up(eca_program(), 100, 20)
        self.against_floor("ECA-style program, 100 tests", 100, 15, 0.9)

    def loop(self) -> None:
        self.set_up(LOOP, 1)
        write_suite(self.folder / "s.zip", [[10**9]])
        ours, plain = medians(9, self.folder, [GCC], [self.floor(0)[0], ["env", f"X={10**9}", "./plain"]])
        row(
            "a test that loops 10^9 times",
            f"{ours:.2f} s",
            f"no probes {plain:.2f} s",
            f"{ours / plain:.2f} x",
            "at most 1.3 x",
        )

    def backends(self) -> None:
        for tests in [1, 1000]:
            self.set_up(SMALL, tests)
            four, one = medians(21, self.folder, [RUN], [GCC])
            row(
                f"four backends, suite of {tests:,}",
                f"{four:.3f} s",
                f"gcc {one:.3f} s",
                f"{four / one:.2f} x",
                "at most 2.5 x",
            )

    def scale(self) -> None:
        for name, program, tests, inputs in [
            ("100,000 tests", SMALL, 100_000, 1),
            ("1,000 tests of 30,000 inputs", READER, 1000, 30_000),
        ]:
            times = []
            for count in [tests // 10, tests]:
                self.set_up(program, count, inputs)
                times += medians(5, self.folder, [GCC])
            result = f"{times[1] / times[0]:.1f} x, {own_peak_megabytes(GCC, self.folder):.0f} MB"
            row(name, f"{times[1]:.2f} s", f"a tenth {times[0]:.2f} s", result, "at most 11 x, 200 MB")

    def reading(self) -> None:
        self.set_up(READER, 300, 30_000)
        ours, unzip = medians(5, self.folder, [GCC], [["unzip", "-tq", "s.zip"]])
        name = "300 tests of 30,000 inputs"
        row(name, f"{ours:.2f} s", f"unzip -t {unzip:.2f} s", f"{ours / unzip:.2f} x", "at most 0.4 x")

    def cache(self) -> None:
        self.set_up(eca_program(), 100, 20)
        command = [
            "env",
            f"SUITECOV_CACHE_DIR={self.folder}/cache",
            *[word for word in GCC if word != "--no-cache"],
            "--json",
        ]
        cold, warm = measure(command, self.folder), measure(command, self.folder)
        result = "cached" if json.loads(warm.output)["backends"][0]["cached"] else "built again"
        row(
            "the ECA-style program again",
            f"{warm.wall:.2f} s",
            f"first run {cold.wall:.2f} s",
            result,
            "no compile or link",
        )

    def shortcuts(self) -> None:
        """Each shortcut of a build, on a workload that it is for."""
        for name, program, command, rounds in [
            ("direct-link", SMALL, RUN, 61),
            ("parts", eca_program(), GCC, 7),
        ]:
            self.set_up(program, 1)
            jobs = [[["env", f"SUITECOV_WITHOUT={left_out}", *command]] for left_out in ("", name)]
            ours, without = medians(rounds, self.folder, *jobs)
            gain = f"{1 - ours / without:.0%} less"
            row(f"the shortcut {name}", f"{ours:.3f} s", f"without it {without:.3f} s", gain, "at least 10% less")

    def fixed_point(self) -> None:
        self.set_up(FIXED_POINT, 1)
        write_suite(self.folder / "s.zip", [[1], [20], [300], [4000]])
        limited = [*GCC, "--timeout", "5", "--jobs", "2"]
        (ours,) = medians(9, self.folder, [limited])
        (plain,) = medians(1, self.folder, [[*PLAIN_REPLAY, *limited]])
        row("4 tests at a fixed point, limit 5 s", f"{ours:.3f} s", f"no proof {plain:.1f} s", "", "at most 0.5 s")

    def generate(self) -> None:
        """The time of a search of one execution is taken off, as it goes into building."""
        self.set_up(HEAP, 1)
        executions = 30_000
        search = [SUITECOV, "generate", "p.c", "-32", "--backend", "gcc", "--seed", "1", "-o", "g.zip", "--executions"]
        jobs = [[[*prefix, *search, str(count)]] for prefix in ([], PLAIN_REPLAY) for count in (executions, 1)]
        ours, ours_fixed, forked, forked_fixed = medians(3, self.folder, *jobs)
        rate, forked_rate = executions / (ours - ours_fixed), executions / (forked - forked_fixed)
        result = f"{rate / forked_rate:.1f} x"
        row("generate, executions in a second", f"{rate:,.0f}", f"forked {forked_rate:,.0f}", result, "at least 10 x")

    def endless(self) -> None:
        self.set_up(SMALL, 1000)
        quick = [[value] for value in range(1000)]
        write_suite(self.folder / "s.zip", quick)
        command = [TESTCOV, "--verbose", "--timelimit-per-run", "50", "--test-suite", "s.zip", "p.c"]
        wanted = measure(command, self.folder).output.split("Coverage: ")[1].split()[0]
        write_suite(self.folder / "s.zip", [[-2]] * 20 + quick)
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            assert process.stderr
            next(line for line in process.stderr if line.endswith(f"coverage: {wanted}\n"))
            printed = time.perf_counter()
            process.terminate()
            process.stderr.read()
        ended = f"{time.perf_counter() - printed:.2f} s"
        row("20 endless tests ahead of 1,000: score printed", f"{printed - started:.2f} s", "", "", "within 5 s")
        row("from SIGTERM then to the end", ended, "", "", "within 1 s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        b = Benchmark(Path(folder))
        workloads: list[Callable[[], None]] = [
            b.one,
            b.testcov,
            b.many,
            b.eca,
            b.loop,
            b.backends,
            b.scale,
            b.reading,
            b.cache,
            b.shortcuts,
            b.fixed_point,
            b.generate,
            b.endless,
        ]
        header("workload", "suitecov", "beside", "result", "target")
        for workload in workloads:
            if len(sys.argv) == 1 or workload.__name__ in sys.argv[1:]:
                workload()


if __name__ == "__main__":
    main()
