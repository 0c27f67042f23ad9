#!/usr/bin/env python3
"""Runs real programs from the benchmark suites, with --verify on: a sample, or all with `./dev test --full`."""

import os
import shlex
import subprocess
import sys

import gpu
from toolchain import FULL, TESTS, argument_parser, verify_flags

# The sample avoids the torture suites, which take minutes to prepare.
SUITES = ["arm-apps", "arm-torture", "arm-O0-torture", "thumb*", "bpf-*", "gfx*"] if FULL else ["arm-apps"]
LAUNCHED = ["gfx*-piglit", "gfx*-divergence"]
CASES_BY_LEVEL = {"-O2": "*", "-O0": "*" if FULL else "lua-*"}


def main():
    compiler = argument_parser(__doc__).parse_args().cc
    os.environ["YARDSTICK_GPU_RUN"] = shlex.join([compiler, "--launch"])
    ours = [compiler, *verify_flags(compiler)]
    runs = [("check", SUITES, [*ours, level], cases) for level, cases in CASES_BY_LEVEL.items()]
    if FULL:
        runs += [("check", LAUNCHED, command, "*") for command in (gpu.LLC, [*ours, *gpu.FEW_REGISTERS])]
        runs.append(("simulate", ["gfx*-kernels", "gfx*-divergence"], ours, "*"))
    failed = False
    for action, suites, command, cases in runs:
        print(f"{action} {shlex.join(command)}:", flush=True)
        yardstick = [sys.executable, TESTS.parent / "bench/yardstick", action, *suites]
        failed |= subprocess.run([*yardstick, "--cc", shlex.join(command), "--only", cases]).returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
