"""Confirms a finding of `check --search` without suitecov: with plain gcc and a harness of a few lines."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

TYPES = {
    "bool": "_Bool",
    "char": "char",
    "uchar": "unsigned char",
    "short": "short",
    "ushort": "unsigned short",
    "int": "int",
    "uint": "unsigned",
    "unsigned": "unsigned",
    "long": "long",
    "ulong": "unsigned long",
    "longlong": "long long",
    "ulonglong": "unsigned long long",
    "size_t": "unsigned long",
    "float": "float",
    "double": "double",
}
# Inputs come from the standard input. Status 77 means that they ran out, and 78 that the error was reached.
HARNESS = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static long double next(void) { long double value; if (scanf("%Lf", &value) != 1) exit(77); return value; }
static unsigned long long whole(void) { long double v = next(); return v < 0 ? (long long)v : (unsigned long long)v; }
extern void reach_error(void) __attribute__((weak));
void __cyg_profile_func_enter(void *function, void *caller) { if (function == reach_error) _exit(78); }
void __cyg_profile_func_exit(void *function, void *caller) {}
void __wrap_abort(void) { exit(1); }
void __wrap___assert_fail(void) { exit(1); }
"""
EXHAUSTED, ERROR_REACHED = 77, 78
RANDOM_TESTS = 200


class Program:
    """A task's program, which can be built in several ways in one folder."""

    def __init__(self, definition: Path, source: Path, folder: Path) -> None:
        self.source, self.folder = source, folder
        self.bits = "-m64" if re.search(r"data_model: *LP64", definition.read_text()) else "-m32"

        functions = [
            f"__attribute__((weak)) {c_type} __VERIFIER_nondet_{name}(void) "
            f"{{ return {'next' if name in ('float', 'double') else 'whole'}(); }}"
            for name, c_type in TYPES.items()
        ]
        (folder / "harness.c").write_text(HARNESS + "\n".join(functions))
        self.gcc("-c", "harness.c")

    def gcc(self, *arguments: str) -> None:
        subprocess.run(["gcc", self.bits, "-w", *arguments], cwd=self.folder, check=True)

    def build(self, *flags: str) -> None:
        self.gcc(*flags, "-c", str(self.source), "-o", "p.o")
        libraries = ["-lm", "-Wl,--wrap=abort,--wrap=__assert_fail,--unresolved-symbols=ignore-all"]
        self.gcc(*flags, "-no-pie", "p.o", "harness.o", "-o", "p", *libraries)

    def run(self, inputs: list[str], *wrapper: str) -> tuple[int, str]:
        """The exit status and the messages of one run."""
        command = ["timeout", "20", *wrapper, "./p"]
        environment = {"ASAN_OPTIONS": "detect_leaks=0", "PATH": "/usr/bin:/bin"}
        text = " ".join(inputs).encode()
        ran = subprocess.run(command, cwd=self.folder, input=text, env=environment, capture_output=True, check=False)
        return ran.returncode, ran.stderr.decode(errors="replace")

    def branches_taken(self, inputs: list[str], *wrapper: str) -> list[bool]:
        """For a build with `--coverage`, whether each branch of the program is taken."""
        (self.folder / "p.gcda").unlink(missing_ok=True)
        self.run(inputs, *wrapper)
        command = ["gcov", "--branch-probabilities", "--branch-counts", "--stdout", "p.o"]
        listing = subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout
        counts = re.findall(rb"^branch +\d+ (?:taken (\d+)|never)", listing, re.MULTILINE)
        return [int(count or 0) > 0 for count in counts]


def random_tests(count: int) -> list[list[str]]:
    chance = random.Random(1)
    ranges = [chance.choice([(0, 1), (-9, 9), (0, 1000), (-(2**31), 2**31 - 1)]) for _ in range(count)]
    return [[str(chance.randint(*bounds)) for _ in range(2000)] for bounds in ranges]


def branches_on_fresh_memory(program: Program, inputs: list[str]) -> bool:
    """Whether the branches that gcov sees change with the contents of fresh locals and of the heap."""
    taken = []
    for filling, heap_byte in [("zero", 0x00), ("pattern", 0xA5), ("uninitialized", 0x5A), ("uninitialized", 0x01)]:
        program.build("--coverage", f"-ftrivial-auto-var-init={filling}")
        tunables = f"GLIBC_TUNABLES=glibc.malloc.perturb={heap_byte ^ 0xFF}:glibc.malloc.tcache_count=0"
        taken.append(program.branches_taken(inputs, "env", tunables))
    return any(other != taken[0] for other in taken)


def confirm(definition: Path, source: Path, label: str, inputs: list[str]) -> bool:
    """Whether the test of a finding does what the finding says."""
    with tempfile.TemporaryDirectory() as folder:
        program = Program(definition, source, Path(folder))

        if label.endswith("uninitialised"):
            return branches_on_fresh_memory(program, inputs)
        if label == "trivial: branches":
            program.build("--coverage")
            return all(all(program.branches_taken(test)) for test in [inputs, *random_tests(RANDOM_TESTS // 10)])
        if label in ("trivial: error", "verdict: unreach-call"):
            program.build("-finstrument-functions")
            others = random_tests(RANDOM_TESTS) if label.startswith("trivial") else []
            statuses = {program.run(test)[0] for test in others}
            return program.run(inputs)[0] == ERROR_REACHED and statuses <= {ERROR_REACHED, EXHAUSTED}

        program.build("-fsanitize=address,undefined")
        if label.endswith("overflow"):
            expected = "cannot be represented"
        elif label.endswith("other"):
            expected = "runtime error"
        else:
            expected = "out of bounds|ERROR: AddressSanitizer: (?!stack-overflow|requested|allocator)"
        return re.search(expected, program.run(inputs)[1]) is not None
