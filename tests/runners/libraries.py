#!/usr/bin/env python3
"""Builds tests/libraries/library.c as a shared library with each thread-local model, and runs a program against it."""

import re

from assembly import check_round_trip
from toolchain import A32, BOUNDED, GCC, QEMU, TESTS, THUMB1, THUMB2, Failure
from toolchain import argument_parser, check_all, is_llc, run, verify_flags

SOURCES = TESTS / "libraries"
# What the library's object must have. `ofProgram` is general-dynamic beside local-dynamic variables.
RELOCATIONS = {
    "global-dynamic": {"GD32", "LDM32", "LDO32"},
    "local-dynamic": {"GD32", "LDM32", "LDO32"},
    "initial-exec": {"IE32"},
    "emulated": set(),
}


def check(compiler, model, machine, level, folder):
    is_emulated = model == "emulated"
    defines = [f'-DMODEL="{"global-dynamic" if is_emulated else model}"']
    defines += ["-DIS_LOCAL_DYNAMIC"] if model == "local-dynamic" else []
    module, made, text = folder / "library.bc", folder / "library.o", folder / "library.s"
    run(*machine.clang, level, "-fPIC", *defines, "-c", "-emit-llvm", SOURCES / "library.c", "-o", module)
    flags = [level, "-relocation-model=pic", *verify_flags(compiler), *(["-emulated-tls"] if is_emulated else [])]
    run(*BOUNDED, compiler, *flags, "-filetype=obj", module, "-o", made)
    if not is_llc(compiler):
        run(*BOUNDED, compiler, *flags, module, "-o", text)
        check_round_trip(compiler, machine.triple, text, made)
        listing = run("llvm-readelf-22", "-r", made)
        if (found := set(re.findall(r"R_ARM_TLS_(\w+)", listing))) != RELOCATIONS[model]:
            raise Failure(f"the thread-local relocations are {sorted(found)}")
        if model == "local-dynamic" and level == "-O2" and listing.count("LDM32") > 2 * 2 + 1:
            raise Failure("a function looks for the module's variables more than once")

    machine.adapt(made)
    library, main, program = folder / "library.so", folder / "program.o", folder / "program.elf"
    # gcc emulates thread-locals only where it is built to.
    other = [*A32.clang, "-femulated-tls"] if is_emulated else [GCC]
    run(*other, "-O2", "-fPIE", *defines, "-c", SOURCES / "program.c", "-o", main)
    run(GCC, "-shared", "-shared-libgcc", "-Wl,-z,text,--fatal-warnings", made, "-o", library)
    run(GCC, "-shared-libgcc", "-pthread", main, library, "-o", program)
    run(*QEMU, program, timeout=60)


def main():
    arguments = argument_parser(__doc__).parse_args()
    ways = [(A32, "-O2"), (THUMB2, "-O2"), (THUMB1, "-O2"), (A32, "-O0")]
    cases = {f"{model}-{machine.triple}{level}": (model, machine, level)
             for model in RELOCATIONS for machine, level in ways}
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
