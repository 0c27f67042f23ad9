#!/usr/bin/env python3
"""Runs some of tests/programs as execute-only code, where addresses and constants cannot come from literals."""

from assembly import check_round_trip
from programs import companions, directive
from toolchain import A32, BOUNDED, GCC, QEMU, TESTS, THUMB1, THUMB2, Failure
from toolchain import argument_parser, check_all, run

PROGRAMS = ["frames.c", "jumps.c", "reach.c", "wide_integers.c"]
# Position-independent code can reach only what needs no table.
WITHOUT_TABLE = ["-fPIE", "-fdirect-access-external-data"]
WAYS = {
    "thumb1": (THUMB1, ["-fno-pic"], "static"),
    "thumb-pic": (THUMB2, WITHOUT_TABLE, "pic"),
    "arm-pic": (A32, WITHOUT_TABLE, "pic"),
}


def check(compiler, source, way, folder):
    machine, front_end_flags, model = way
    module, text, direct = folder / "module.bc", folder / "module.s", folder / "direct.o"
    run(*machine.clang, "-O2", *front_end_flags, *directive(source, "CFLAGS"), "-c", "-emit-llvm", source, "-o", module)
    flags = ["--verify", "-mattr=+execute-only", f"-relocation-model={model}"]
    for kind, output in ("obj", direct), ("asm", text):
        run(*BOUNDED, compiler, *flags, f"-filetype={kind}", module, "-o", output)
    if ".word" in run("llvm-objdump-22", "-d", direct):
        raise Failure("the code holds data")
    if model == "static":  # An assembler works out the distance to a label, where the object leaves it to the linker.
        check_round_trip(compiler, machine.triple, text, direct)
    run("llvm-mc-22", f"-triple={machine.triple}", "-filetype=obj", text, "-o", folder / "llvm.o")
    for made in direct, folder / "llvm.o":
        machine.adapt(made)
        program = made.with_suffix(".elf")
        run(GCC, "-no-pie", made, *companions(source, folder), "-o", program)
        run(*QEMU, program, timeout=60)


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"{file}-{name}": (TESTS / "programs" / file, way) for file in PROGRAMS for name, way in WAYS.items()}
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
