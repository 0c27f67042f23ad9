#!/usr/bin/env python3
"""Runs examples/firmware for several Cortex-M processors, and handlers for a Cortex-A, on QEMU's boards."""

from assembly import check_round_trip
from toolchain import BOUNDED, TESTS, Failure, argument_parser, check_all, run, verify_flags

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
QEMU = ["qemu-system-arm", "-nodefaults", "-display", "none", "-semihosting"]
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
        run(*QEMU, "-M", machine, "-kernel", program)
    if "-mexecute-only" in flags:
        if " AXy " not in run("llvm-readelf-22", "-S", direct) or ".word" in run("llvm-objdump-22", "-d", direct):
            raise Failure("the code is not execute-only")


def check_handlers(compiler, triple, level, folder):
    module, made, program = folder / "handlers.bc", folder / "handlers.o", folder / "handlers.elf"
    front_end = ["clang-22", f"--target={triple}", "-mfloat-abi=soft", level, "-c", "-emit-llvm"]
    run(*front_end, TESTS / "firmware/handlers.c", "-o", module)
    run(*BOUNDED, compiler, level, *verify_flags(compiler), "-filetype=obj", module, "-o", made)
    run("ld.lld-22", "--image-base=0x40100000", "-e", "reset", made, "-o", program)
    run(*QEMU, "-M", "virt", "-cpu", "cortex-a15", "-kernel", program, timeout=20)


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"{board[1]}-{name}": (check, board, flags) for board in BOARDS for name, flags in VARIANTS.items()}
    del cases["cortex-m0-execute-only"]
    for triple in "armv7a-none-eabi", "thumbv7a-none-eabi":
        cases |= {f"handlers-{triple}{level}": (check_handlers, triple, level) for level in ("-O0", "-O2")}
    check_all(lambda case, folder: case[0](arguments.cc, *case[1:], folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
