#!/usr/bin/env python3
"""Runs real programs from the benchmark suites, with --verify on: a sample, or all with `./dev test --full`."""

import shlex
import subprocess
import sys

from toolchain import FULL, TESTS, argument_parser, verify_flags

# The sample avoids the torture suites, which take minutes to prepare.
SUITES = ["arm-apps", "arm-torture", "arm-O0-torture", "thumb*", "bpf-*"] if FULL else ["arm-apps"]
CASES_BY_LEVEL = {"-O2": "*", "-O0": "*" if FULL else "lua-*"}


def main():
    compiler = argument_parser(__doc__).parse_args().cc
    failed = False
    for level, cases in CASES_BY_LEVEL.items():
        command = shlex.join([compiler, level, *verify_flags(compiler)])
        print(f"{level}:", flush=True)
        yardstick = [sys.executable, TESTS.parent / "bench/yardstick", "check", *SUITES]
        failed |= subprocess.run([*yardstick, "--cc", command, "--only", cases]).returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
