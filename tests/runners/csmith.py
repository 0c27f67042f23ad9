#!/usr/bin/env python3
"""Compiles random programs from csmith, and compares the checksum that each prints with that of gcc's build.

Seeds are tried in order until there are enough programs; one that gcc's build does not finish quickly is passed over.
"""

import itertools
import threading

from toolchain import A32, BOUNDED, FULL, GCC, QEMU, THUMB1, THUMB2, Failure
from toolchain import argument_parser, check_all, run, verify_flags

HEADERS = "-I/usr/include/csmith"
# clang and gcc do not agree on what a union's other members hold, or on how wide an access to a packed field is.
CSMITH = ["csmith", "--no-unions", "--no-packed-struct"]
REFERENCE_LIMIT_S = 2
# The front end's level and ours. Unoptimised IR keeps code that clang would otherwise fold away.
LEVELS = [("-O2", "-O2"), ("-O1", "-O0"), ("-O0 -Xclang -disable-O0-optnone", "-O2")]
MACHINES = {"a32": A32, "thumb2": THUMB2, "thumb1": THUMB1}


def expected_checksum(seed, source, folder):
    """Writes the program. Returns None if it runs for too long."""
    run(*CSMITH, "--seed", seed, "--output", source, cwd=folder)
    run(GCC, "-w", HEADERS, source, "-o", folder / "reference")
    try:
        return run(*QEMU, folder / "reference", timeout=REFERENCE_LIMIT_S, cwd=folder)
    except Failure:
        return None


def check_seed(compiler, machine, seed, source, expected, folder):
    pic = seed % 2 == 1
    bitcode, ours, program = folder / "random.bc", folder / "random.o", folder / "random"
    for front_end_level, level in LEVELS:
        front_end_flags = [*front_end_level.split(), "-fPIC" if pic else "-fno-pic", "-w", HEADERS]
        run(*machine.clang, *front_end_flags, "-c", "-emit-llvm", source, "-o", bitcode)
        flags = [level, f"-relocation-model={'pic' if pic else 'static'}", *verify_flags(compiler)]
        run(*BOUNDED, compiler, *flags, "-filetype=obj", bitcode, "-o", ours)
        machine.adapt(ours)
        run(GCC, ours, "-pie" if pic else "-no-pie", "-o", program)
        actual = run(*QEMU, program, timeout=30 * REFERENCE_LIMIT_S, cwd=folder)
        if actual != expected:
            raise Failure(f"clang {front_end_level}, then {level}: {actual.strip()}, but gcc's {expected.strip()}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--count", type=int, default=1000 if FULL else 10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--set", choices=MACHINES, action="append", help="an instruction set; all by default")
    arguments = parser.parse_args()
    seeds, lock = itertools.count(arguments.first_seed), threading.Lock()

    def check(_, folder):
        source, expected = folder / "random.c", None
        while expected is None:
            with lock:
                seed = next(seeds)
            expected = expected_checksum(seed, source, folder)
        for name in arguments.set or MACHINES:
            try:
                check_seed(arguments.cc, MACHINES[name], seed, source, expected, folder)
            except Failure as failure:
                raise Failure(f"(repeat with --first-seed {seed} --count 1 --set {name}) {failure}") from None

    check_all(check, {f"program-{number}": None for number in range(arguments.count)}, arguments.keep)


if __name__ == "__main__":
    main()
