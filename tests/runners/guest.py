#!/usr/bin/env python3
"""Runs each program of tests/bpf/*.c and examples/*.bpf.c, compiled at -O2 and at -O0, in a Linux guest under QEMU."""

import sys
import tempfile
from pathlib import Path

from toolchain import BOUNDED, BPF_CLANG, BPF_SOURCES, TESTS, argument_parser, is_llc, run, verify_flags

sys.path.insert(0, str(TESTS.parent / "bench"))
from ys import bpf  # noqa: E402

# The example counts tasks, and the guest runs each program in a child of init.
OTHER_ANSWERS = {"ancestors": 2}


def run_programs(compiler, folder):
    cases = []
    for source in BPF_SOURCES:
        module = folder / "module.bc"
        run(*BPF_CLANG, "--target=bpfel", source, "-o", module)
        for level in ["-O2"] if is_llc(compiler) else ["-O2", "-O0"]:
            output = folder / f"{source.stem}{level}.o"
            run(*BOUNDED, compiler, level, *verify_flags(compiler), "-filetype=obj", module, "-o", output)
            cases += [f"{output.stem}:{program}" for program in bpf.Elf(output).programs]

    bpf.make_kit()
    passed = 0
    for case, answer in bpf.ask_guest(folder, cases, lambda _: True).items():
        if answer.failure or answer.value != OTHER_ANSWERS.get(case.split(":")[1], bpf.PASSED):
            print(f"FAILED {case}: {answer.failure or f'it returned {answer.value}'}")
        else:
            passed += 1
    print(f"{passed} of {len(cases)} passed")
    return cases and passed == len(cases)


def main():
    arguments = argument_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        sys.exit(not run_programs(arguments.cc, folder))


if __name__ == "__main__":
    main()
