#!/usr/bin/env python3
"""Compiles self-checking programs (tests/programs/*.c, *.cpp and *.ll) in every way that we support, and runs them.

A program passes by exiting with status 0. Comments at the start of a line add to the commands:
  CFLAGS: ...    for clang            FLAGS: ...     for the compiler under test
  LDFLAGS: ...   for the linker       WITH-GCC: ...  gcc compiles the file too, with these flags, and both are linked
  WITH: FILE     a C or C++ file that gcc compiles and links in
  CPU: NAME      the processor for QEMU, if it needs more than ARMv7 and VFPv3
  ALSO: ...      it needs nothing that these lack: v6, thumb1
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from assembly import check_round_trip
from toolchain import A32, ARMV6, BOUNDED, GCC, QEMU, TESTS, THUMB1, THUMB2, TRIPLE, Failure, InstructionSet
from toolchain import argument_parser, check_all, is_llc, run


@dataclass(frozen=True)
class Variant:
    front_end_level: str
    level: str
    model: str
    machine: InstructionSet = A32


VARIANTS = {
    "O2-static": Variant("-O2", "-O2", "static"),
    "O2-pic": Variant("-O2", "-O2", "pic"),
    "O0-static": Variant("-O2", "-O0", "static"),
    "O0-pic": Variant("-O0", "-O0", "pic"),
    "thumb-O2-static": Variant("-O2", "-O2", "static", THUMB2),
    "thumb-O2-pic": Variant("-O2", "-O2", "pic", THUMB2),
    "thumb-O0-pic": Variant("-O0", "-O0", "pic", THUMB2),
}
# By the first part of their names, for the programs that ask.
OLDER_VARIANTS = {
    "v6-O2-static": Variant("-O2", "-O2", "static", ARMV6),
    "thumb1-O2-pic": Variant("-O2", "-O2", "pic", THUMB1),
    "thumb1-O0-static": Variant("-O0", "-O0", "static", THUMB1),
}
ASSEMBLERS = {
    "gnu": ["arm-linux-gnueabihf-as", "--fatal-warnings"],
    "llvm": ["llvm-mc-22", f"-triple={TRIPLE}", "-filetype=obj"],
}


def directive(source, name):
    """The words after "NAME:" in the file's comments."""
    return shlex.split(" ".join(re.findall(rf"^(?://|;) {name}:(.*)$", source.read_text(), re.M)))


def write_ir(source, variant, folder):
    """Returns the module as bitcode and as text."""
    bitcode, text = folder / "module.bc", folder / "module.ll"
    if source.suffix == ".ll":
        run("llvm-as-22", source, "-o", bitcode)
    else:
        flags = [variant.front_end_level, "-fPIC" if variant.model == "pic" else "-fno-pic"]
        run(*variant.machine.clang, *flags, *directive(source, "CFLAGS"), "-c", "-emit-llvm", source, "-o", bitcode)
    run("llvm-dis-22", bitcode, "-o", text)
    return bitcode, text


def companions(source, folder):
    """The objects that gcc contributes."""
    units = [(source.parent / name, []) for name in directive(source, "WITH")]
    if flags := directive(source, "WITH-GCC"):
        units.append((source, flags))
    objects = [folder / f"gcc-{unit.stem}.o" for unit, _ in units]
    for (unit, flags), output in zip(units, objects):
        run(GCC, "-O2", "-fPIC", *flags, "-c", unit, "-o", output)
    return objects


def build_objects(compiler, source, variant, folder):
    """The object that the compiler writes, and those that the assemblers make of its text."""
    flags = [variant.level, f"-relocation-model={variant.model}", *directive(source, "FLAGS")]
    if source.suffix == ".ll":
        flags.append(f"-mtriple={variant.machine.triple}")

    def translate(module, name, *extra):
        kind = "obj" if name.endswith(".o") else "asm"
        run(*BOUNDED, compiler, *flags, f"-filetype={kind}", *extra, module, "-o", folder / name)
        return folder / name

    bitcode, text = write_ir(source, variant, folder)
    if is_llc(compiler):
        return [translate(bitcode, "direct.o")]
    direct = translate(bitcode, "direct.o", "--verify", "-j1")
    for other in translate(text, "from-text.o"), translate(bitcode, "threaded.o", "-j4"):
        if other.read_bytes() != direct.read_bytes():
            raise Failure(f"{other.name} differs from {direct.name}")

    objects = [direct]
    assembly = translate(bitcode, "module.s")
    check_round_trip(compiler, variant.machine.triple, assembly, direct)
    for name, assembler in ASSEMBLERS.items():
        objects.append(folder / f"{name}.o")
        run(*assembler, assembly, "-o", objects[-1])
    return objects


def check(compiler, source, variant, folder):
    others = [*companions(source, folder), "-pie" if variant.model == "pic" else "-no-pie"]
    for ours in build_objects(compiler, source, variant, folder):
        program = ours.with_suffix(".elf")
        variant.machine.adapt(ours)
        run(GCC, ours, *others, *directive(source, "LDFLAGS"), "-lm", "-Wl,--fatal-warnings", "-o", program)
        run(*QEMU, *(f for name in directive(source, "CPU") for f in ("-cpu", name)), program, timeout=60, cwd=folder)


def main():
    parser = argument_parser(__doc__)
    everything = sorted(path for pattern in ("*.c", "*.cpp", "*.ll") for path in (TESTS / "programs").glob(pattern))
    parser.add_argument("files", nargs="*", type=Path, default=everything)
    arguments = parser.parse_args()
    cases = {}
    for file in arguments.files:
        older = {name: way for name, way in OLDER_VARIANTS.items() if name.split("-")[0] in directive(file, "ALSO")}
        cases |= {f"{file.name}-{name}": (file, variant) for name, variant in (VARIANTS | older).items()}
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
