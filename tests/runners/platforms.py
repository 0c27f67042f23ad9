#!/usr/bin/env python3
"""Compiles self-checking programs for Darwin and Windows, and runs them under QEMU through small loaders.

The programs are tests/platforms/* and some of tests/programs, with the comments that programs.py reads. llc takes
gcc's place. Each is run from the compiler's object and from llvm-mc's object of its assembly. Further comments:
  ONLY: NAME     for one platform              TWICE:    llc's object of the same file is linked in too
  LIBRARY: ...   the file is also compiled with these flags, into a library that the program imports from
"""

import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from programs import directive
from toolchain import BOUNDED, GCC, LINUX_HEADERS, TESTS, Failure
from toolchain import argument_parser, check_all, is_llc, run, verify_flags
from windows_unwind import check_unwind_data

SUPPORT = TESTS / "platforms/support"
QEMU = ["qemu-arm", "-cpu", "cortex-a15", "-L", "/usr/arm-linux-gnueabihf"]
COMMON = ["calls.c", "frames.c", "inline_asm.c", "jumps.c", "long_function.c", "neon.c", "tail_calls.c", "vectors.c",
          "wide_integers.c"]
# The loader's mathematical functions take floats as Windows passes them. Its unwind data cannot span 512 KiB.
BORROWED = {
    "darwin": [*COMMON, "jump_exceptions.cpp", "reach.c", "stack_protector.c"],
    "windows": [*COMMON, "intrinsics.c"],
}


@dataclass(frozen=True)
class Variant:
    platform: str
    triple: str
    level: str
    front_end_flags: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


AS_GCC = "-fno-ms-compatibility", "-fgnuc-version=4.2.1"
VARIANTS = {
    "darwin-thumb-O2": Variant("darwin", "thumbv7-apple-ios9", "-O2"),
    "darwin-arm-O2": Variant("darwin", "armv7-apple-ios9", "-O2", ("-marm",)),
    "darwin-swift-O0": Variant("darwin", "thumbv7s-apple-ios9", "-O0"),
    "darwin-static": Variant("darwin", "thumbv7-apple-ios9", "-O2", (), ("-relocation-model=static",)),
    "windows-O2": Variant("windows", "thumbv7-windows-msvc", "-O2", AS_GCC),
    "windows-O0": Variant("windows", "thumbv7-windows-msvc", "-O0", AS_GCC),
}


def relocation_kinds(made):
    """The types of relocation that name each symbol. Those that name a section or an address are under ""."""
    kinds = defaultdict(set)
    listing = run("llvm-readobj-22", "-r", made)
    for kind, name in re.findall(r"\b(IMAGE_REL_\w+) (.*) \(\d+\)$", listing, re.M):
        kinds[name].add(kind)
    for by_name, kind, name in re.findall(r" (\S+) (ARM_\w+) \d (.*)$", listing, re.M):
        kinds[name if by_name == "1" else ""].add(kind)
    if kinds and "COFF" not in listing:
        pointers = run("llvm-objdump-22", "--macho", "--indirect-symbols", made)
        for name in re.findall(r"^0x\w+ +\d+ (.*)$", pointers, re.M):
            kinds[name].add("pointer")
    return kinds


def undefined_in(made):
    return set(run("llvm-nm-22", "--undefined-only", "--just-symbol-name", made).splitlines())


def compare_relocations(ours, theirs):
    mine, expected = relocation_kinds(ours), relocation_kinds(theirs)
    if extra := set().union(*mine.values()) - set().union(*expected.values()):
        raise Failure(f"llc has no relocation of the kinds {sorted(extra)}")
    for name in undefined_in(ours) & expected.keys():
        if mine[name] != expected[name]:
            raise Failure(f"{name} is reached by {sorted(mine[name])}, but llc uses {sorted(expected[name])}")


class Build:
    def __init__(self, compiler, source, variant, folder):
        self.compiler, self.source, self.variant, self.folder = compiler, source, variant, folder

    def module(self, name, source, flags):
        if source.suffix == ".ll":
            return source
        made = self.folder / f"{name}.bc"
        # For Darwin, clang takes only an A32 triple, and writes Thumb unless it is told not to.
        triple = re.sub(r"^thumb(?=.*apple)", "arm", self.variant.triple)
        run("clang-22", f"--target={triple}", self.variant.level, *self.variant.front_end_flags,
            *LINUX_HEADERS, "-U__nonnull", "-fno-stack-protector", *flags, "-c", "-emit-llvm", source, "-o", made)
        return made

    def translate(self, compiler, module, name, *extra):
        flags = [self.variant.level, *self.variant.flags, *directive(self.source, "FLAGS"), *extra]
        if module.suffix == ".ll":
            flags.append(f"-mtriple={self.variant.triple}")
        kind = "asm" if name.endswith(".s") else "obj"
        run(*BOUNDED, compiler, *flags, *verify_flags(compiler), f"-filetype={kind}", module, "-o", self.folder / name)
        return self.folder / name

    def objects(self, name, flags):
        """The compiler's object, and the assembler's."""
        module = self.module(name, self.source, [*directive(self.source, "CFLAGS"), *flags])
        direct = self.translate(self.compiler, module, f"{name}.o")
        if is_llc(self.compiler):
            return [direct]
        if self.translate(self.compiler, module, "threaded.o", "-j4").read_bytes() != direct.read_bytes():
            raise Failure("the object depends on the number of threads")
        if self.source.suffix != ".cpp":  # llc's exception tables reach types through pointers, and ours hold them.
            compare_relocations(direct, self.translate("llc-22", module, f"{name}-llc.o"))
        assembled = self.folder / f"{name}-assembled.o"
        run("llvm-mc-22", f"-triple={self.variant.triple}", "-mcpu=cortex-a15", "-mattr=+neon", "-filetype=obj",
            "--fatal-warnings", self.translate(self.compiler, module, f"{name}.s"), "-o", assembled)
        return [direct, assembled]

    def from_llc(self, name, source, flags):
        return self.translate("llc-22", self.module(name, source, flags), f"{name}.o")

    def companions(self):
        sources = [self.source.parent / name for name in directive(self.source, "WITH")]
        made = [self.from_llc(source.stem, source, []) for source in sources]
        flags = directive(self.source, "WITH-GCC")
        if flags or re.search(r"^; TWICE:", self.source.read_text(), re.M):
            made.append(self.from_llc("other", self.source, [*directive(self.source, "CFLAGS"), *flags]))
        return made

    def link(self, name, inputs, *flags):
        """What the inputs lack comes from the loader."""
        defined = run("llvm-nm-22", "--defined-only", "--just-symbol-name", *inputs).splitlines()
        needed = [run("llvm-nm-22", "--undefined-only", made) for made in inputs if made.suffix == ".o"]
        missing = set(re.findall(r" U (.*)$", "".join(needed), re.M)) - {*defined, "__ImageBase"}
        (self.folder / "host.def").write_text("LIBRARY host.dll\nEXPORTS\n" + "\n".join(sorted(missing)))
        run("llvm-dlltool-22", "-m", "arm", "-d", self.folder / "host.def", "-l", self.folder / "host.lib")
        run("lld-link-22", "/nodefaultlib", "/WX", "/opt:noref", *flags, *inputs, self.folder / "host.lib",
            f"/out:{self.folder / name}")
        return self.folder / name


def check_darwin(build, loader):
    others = build.companions()
    for ours in build.objects("program", []):
        run(*QEMU, loader, ours, *others, timeout=60)


def check_windows(build, loader):
    start = SUPPORT / "windows_start.c"
    others, libraries = [*build.companions(), build.from_llc("start", start, [])], []
    if flags := directive(build.source, "LIBRARY"):
        parts = [build.objects("library", flags)[0], build.from_llc("library-start", start, flags)]
        libraries.append(build.link("library.dll", parts, "/dll", "/noentry", "/base:0x20000000"))
        others.append(build.folder / "library.lib")
    for ours in build.objects("program", []):
        program = build.link("program.exe", [ours, *others], "/entry:start", "/subsystem:console", "/base:0x10000000")
        run(*QEMU, loader, *libraries, program, timeout=60)
        if not is_llc(build.compiler):
            check_unwind_data(program)


def build_loader(name, folder):
    run(GCC, "-O1", "-w", "-mthumb", "-rdynamic", SUPPORT / f"{name}.c", "-Wl,--no-as-needed", "-lm", "-lgcc_s",
        "-lstdc++", "-o", folder / name)
    return folder / name


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("platform", choices=BORROWED)
    parser.add_argument("files", nargs="*", type=Path)
    arguments = parser.parse_args()
    platform = arguments.platform
    own = sorted(path for path in (TESTS / "platforms").iterdir() if path.is_file())
    files = arguments.files or [*own, *(TESTS / "programs" / name for name in BORROWED[platform])]
    cases = {f"{file.name}-{name}": (file, variant) for file in files for name, variant in VARIANTS.items()
             if variant.platform == platform and directive(file, "ONLY") in ([], [platform])}
    check, loader_name = (check_darwin, "macho_loader") if platform == "darwin" else (check_windows, "pe_loader")
    with tempfile.TemporaryDirectory() as scratch:
        loader = build_loader(loader_name, Path(scratch))
        check_all(lambda case, folder: check(Build(arguments.cc, *case, folder), loader), cases, arguments.keep)


if __name__ == "__main__":
    main()
