"""Finds the program, starts it, and turns its failures into exceptions."""

from __future__ import annotations

import importlib.metadata
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal, TypedDict


class Error(Exception):
    """suitecov could not do its job. The text is its own message."""


class Options(TypedDict, total=False):
    """The keywords of `validate` and `Session`. Each means what the flag of its name does."""

    goal: str | os.PathLike[str]
    scoring: Literal["reached", "testcov"]
    backend: str
    data_model: Literal["ILP32", "LP64"]
    timeout: float
    memlimit: int | str
    jobs: int
    arguments: Sequence[str]
    """Any further flags, such as `["--no-stop", "--output", "out"]`."""


MODEL_FLAGS = {"ILP32": "-32", "LP64": "-64"}


def binary() -> Path:
    """The program that is run: `$SUITECOV_BINARY`, else the one of this wheel, else the first on `PATH`."""
    if chosen := os.environ.get("SUITECOV_BINARY"):
        return Path(chosen)

    # An environment that is not activated has its programs on no PATH, but the installer has recorded them.
    site = Path(__file__).parent.parent
    installed = importlib.metadata.distributions(name="suitecov", path=[str(site)])
    recorded = [site / file for package in installed for file in package.files or [] if file.name == "suitecov"]

    # `pip install --target` moves the programs after it has recorded them.
    for path in [site / "bin/suitecov", *recorded]:
        if path.is_file():
            return path.resolve()

    if on_path := shutil.which("suitecov"):
        return Path(on_path)
    raise Error("the program suitecov is not installed; install the wheel, or set SUITECOV_BINARY")


def command_line(words: Sequence[str], program: str | os.PathLike[str], options: Options) -> list[str]:
    """The command that starts with `words` and has a flag for each option."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")

    given = {name: value for name, value in options.items() if value is not None}
    flags = [f"--{name}={value}" for name, value in given.items() if name not in ("data_model", "arguments")]
    if model := options.get("data_model"):
        if model not in MODEL_FLAGS:
            raise ValueError(f"data_model is 'ILP32' or 'LP64', not {model!r}")
        flags.append(MODEL_FLAGS[model])

    arguments = options.get("arguments") or []
    if isinstance(arguments, str):
        raise TypeError("arguments is a list of words, not one string")
    return [str(binary()), *words, *flags, *arguments, "--", os.fspath(program)]


def start(
    words: Sequence[str], program: str | os.PathLike[str], options: Options, *, stdin: int, stderr: int | IO[bytes]
) -> subprocess.Popen[bytes]:
    """Starts a command whose standard output is a pipe, and whose messages have no colour."""
    command = command_line(words, program, options)
    environment = {**os.environ, "NO_COLOR": "1"}

    # A server ends with its input. Ctrl-C is kept from it, so that the caller can still have the tests written.
    is_server = stdin == subprocess.PIPE
    try:
        return subprocess.Popen(
            command, stdin=stdin, stdout=subprocess.PIPE, stderr=stderr, env=environment, start_new_session=is_server
        )
    except OSError as cause:
        raise Error(f"cannot start {command[0]}: {cause.strerror}") from cause


def failure(status: int, stderr: bytes) -> Error:
    """The exception for a process that has failed. Its warnings are left out if it has named an error."""
    text = stderr.decode(errors="replace").strip()
    if error := re.search(r"^error: (.*)", text, re.MULTILINE | re.DOTALL):
        return Error(error[1])
    return Error(f"suitecov ended with status {status}\n{text}".strip())
