#!/usr/bin/env python3
"""Compiles tests/files/NAME.ll and compares everything that is printed with NAME.expected.

Each line "; RUN: FLAGS" is one run of the compiler. "; RUN: FLAGS | COMMAND" pipes the output through a command.
With --update, the expected files are written again.
"""

import difflib
import re
import shlex
import subprocess
from pathlib import Path

from toolchain import TESTS, Failure, argument_parser, check_all, run


def transcript(compiler, source, folder):
    parts = []
    for line in re.findall(r"^; RUN:(.*)$", source.read_text(errors="replace"), re.M):
        flags, _, viewer = line.partition("|")
        command = [Path(compiler).resolve(), *shlex.split(flags), source.name, "-o", "-"]
        done = subprocess.run(command, capture_output=True, cwd=source.parent, timeout=120)
        printed = done.stdout.decode(errors="backslashreplace")
        if viewer and done.returncode == 0:
            (folder / "output").write_bytes(done.stdout)
            with open(folder / "output", "rb") as output:
                printed = run(*shlex.split(viewer), stdin=output)
        status = f"status {done.returncode}\n" if done.returncode else ""
        parts.append(f"RUN:{line}\n{done.stderr.decode(errors='backslashreplace')}{printed}{status}")
    if not parts:
        raise Failure("it has no RUN line")
    return "\n".join(parts)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--update", action="store_true")
    parser.add_argument("files", nargs="*", type=Path, default=sorted((TESTS / "files").glob("*.ll")))
    arguments = parser.parse_args()

    def check(source, folder):
        actual = transcript(arguments.cc, source, folder)
        stored = source.with_suffix(".expected")
        if arguments.update:
            stored.write_text(actual)
        expected = stored.read_text() if stored.exists() else ""
        if actual != expected:
            lines = difflib.unified_diff(expected.splitlines(True), actual.splitlines(True), stored.name, "actual")
            raise Failure("if this is intended, run tests/runners/file_tests.py --update\n" + "".join(lines))

    check_all(check, {source.name: source for source in arguments.files}, arguments.keep)


if __name__ == "__main__":
    main()
