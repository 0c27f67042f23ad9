#!/usr/bin/env python3
"""Builds examples/firmware for several Cortex-M processors, in several ways, and runs it on QEMU's boards."""

from assembly import check_round_trip
from toolchain import BOUNDED, TESTS, Failure, argument_parser, check_all, run

EXAMPLE = TESTS.parent / "examples/firmware"
# The triple, the processor, the board, and where its vectors are. A Cortex-M33 also runs code for a Cortex-M23.
BOARDS = [
    ("thumbv6m-none-eabi", "cortex-m0", "microbit", 0),
    ("thumbv7m-none-eabi", "cortex-m3", "mps2-an385", 0),
    ("thumbv7em-none-eabihf", "cortex-m4", "mps2-an386", 0),
    ("thumbv7em-none-eabihf", "cortex-m7", "mps2-an500", 0),
    ("thumbv8m.base-none-eabi", "cortex-m23", "mps2-an505", 0x10000000),
    ("thumbv8m.main-none-eabihf", "cortex-m33", "mps2-an505", 0x10000000),
]
VARIANTS = {"O2": ["-O2"], "O0": ["-O0", "-g"], "execute-only": ["-O2", "-mexecute-only"]}


def check(compiler, board, flags, folder):
    triple, processor, machine, base = board
    module, text, direct = folder / "firmware.bc", folder / "firmware.s", folder / "direct.o"
    target = [f"--target={triple}", f"-mcpu={processor}", "-ffreestanding"]
    run("clang-22", *target, *flags, "-c", "-emit-llvm", EXAMPLE / "firmware.c", "-o", module)
    for kind, output in ("obj", direct), ("asm", text):
        run(*BOUNDED, compiler, flags[0], "--verify", f"-filetype={kind}", module, "-o", output)
    check_round_trip(compiler, triple, text, direct)
    run("llvm-mc-22", f"-triple={triple}", "-filetype=obj", text, "-o", folder / "llvm.o")
    objects = [direct, folder / "llvm.o"]
    if "-mexecute-only" not in flags:  # Debian's assembler does not take that section flag.
        objects.append(folder / "gnu.o")
        run("arm-linux-gnueabihf-as", "--fatal-warnings", text, "-o", objects[-1])

    for made in objects:
        program = made.with_suffix(".elf")
        run("ld.lld-22", f"--defsym=BASE={base}", "-T", EXAMPLE / "firmware.ld", "-e", "reset", made, "-o", program)
        run("qemu-system-arm", "-M", machine, "-nodefaults", "-display", "none", "-semihosting", "-kernel", program)
    if "-mexecute-only" in flags:
        if " AXy " not in run("llvm-readelf-22", "-S", direct) or ".word" in run("llvm-objdump-22", "-d", direct):
            raise Failure("the code is not execute-only")


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"{board[1]}-{name}": (board, flags) for board in BOARDS for name, flags in VARIANTS.items()}
    del cases["cortex-m0-execute-only"]
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
