#!/usr/bin/env python3
"""Runs tests/kernels/NAME.cl on the simulator, built in several ways. Each must give what llc's code gives."""

import random
from pathlib import Path

import gpu
from toolchain import TESTS, Failure, argument_parser, check_all, run

ITEMS, GROUP, RESULTS = 192, 96, 16


def check(compiler, source, processor, folder):
    module = folder / "module.bc"
    clang = ["clang-22", f"--target={gpu.TRIPLE}", f"-mcpu={processor}", "-nogpulib", "-cl-std=CL2.0", "-w"]
    run(*clang, "-O2", "-emit-llvm", "-c", source, "-o", module)
    rng = random.Random(1)
    data = [rng.getrandbits(32) for _ in range(ITEMS)]
    arguments = [{"buffer": gpu.words([0] * ITEMS * RESULTS)}, {"buffer": gpu.words(data)}, {"value": gpu.words([77])}]
    theirs = gpu.build(gpu.LLC, processor, module, folder / "llc.o")
    expected = gpu.launch(compiler, theirs, arguments, ITEMS, GROUP, strict=False)
    if not any(expected):
        raise Failure("the kernel leaves no result")

    ways = {"O2": [], "O0": ["-O0"], "spilling": gpu.FEW_REGISTERS}
    codes = [gpu.build([compiler, "--verify", *ways[way]], processor, module, folder / f"{way}.o") for way in ways]
    run(compiler, f"-mcpu={processor}", module, "-o", folder / "assembly.s")
    for code in [*codes, gpu.assemble(processor, folder / "assembly.s")]:
        for index, (ours, right) in enumerate(zip(gpu.launch(compiler, code, arguments, ITEMS, GROUP), expected)):
            if ours != right:
                item, result = divmod(index, RESULTS)
                raise Failure(f"{code.name}: result {result} of item {item} is {ours}, not {right}")
    if ".byte" in run(compiler, "--disassemble", codes[0]).replace(".byte 0x0, 0x0, 0x0, 0x0", ""):
        raise Failure("some of the code is not disassembled")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=sorted((TESTS / "kernels").glob("*.cl")))
    arguments = parser.parse_args()
    cases = {f"{source.stem}-{cpu}": (source, cpu) for source in arguments.files for cpu in gpu.PROCESSORS}
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
