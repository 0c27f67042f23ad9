#!/usr/bin/env python3
"""Checks the assembler on tests/assembly/*, or on the given files, for each triple after "TRIPLES:" in the file.

A .s file must give what llvm-mc gives. For C and bitcode, assembling the compiler's assembly must give the sections,
symbols and relocations of the compiler's own object.
"""

import difflib
import re
import struct
from pathlib import Path

from toolchain import TESTS, Failure, argument_parser, check_all, run

SYMBOL_TABLE, STRING_TABLE, NO_BITS, RELOCATIONS, GROUP = 2, 3, 8, 9, 17


def describe(path):
    """Lines that do not depend on the order of sections, symbols or relocations."""
    data = path.read_bytes()
    wide, order = data[4] == 2, "<" if data[5] == 1 else ">"
    word = "Q" if wide else "I"

    def records(layout, start, size):
        return list(struct.iter_unpack(order + layout, data[start : start + size]))

    start, _, _, _, _, size, count, _ = struct.unpack_from(f"{order}{word}I6H", data, 40 if wide else 32)
    headers = records(f"II4{word}II2{word}", start, size * count)
    table = next(header for header in headers if header[1] == SYMBOL_TABLE)

    def string(offset):
        offset += headers[table[6]][4]
        return data[offset : data.index(0, offset)].decode(errors="replace")

    def section(index):
        return string(headers[index][0]) if index < len(headers) else hex(index)

    lines, symbols = [], []
    for fields in records("IBBHQQ" if wide else "IIIBBH", table[4], table[5]):
        name, info, other, index, value, size = fields if wide else (fields[0], *fields[3:], *fields[1:3])
        name = re.sub(r"^\.L.*", ".L", string(name))
        symbols.append(f"{name} at {section(index)}+{value}")
        lines.append(f"symbol {symbols[-1]} size {size} info {info} other {other}")
    for index, (_, kind, flags, _, start, size, link, info, alignment, entry_size) in enumerate(headers):
        name = section(index)
        if kind == RELOCATIONS:
            shift = 32 if wide else 8
            for offset, value in records(2 * word, start, size):
                lines.append(f"{section(info)}+{offset} type {value % (1 << shift)} to {symbols[value >> shift]}")
        elif kind == GROUP:
            (flags,), *members = records("I", start, size)
            lines.append(f"group {symbols[info]} {flags} {sorted(section(member) for member, in members)}")
        elif kind not in (SYMBOL_TABLE, STRING_TABLE):
            lines.append(f"{name} type {kind} flags {flags} size {size} {alignment} {entry_size} {section(link)}")
            for offset in range(0, 0 if kind == NO_BITS else size, 32):
                lines.append(f"{name}+{offset} {data[start + offset : start + min(offset + 32, size)].hex()}")
    return sorted(lines)


def compare(expected, actual):
    if expected != actual:
        changes = list(difflib.unified_diff(expected, actual, "expected", "assembled", n=0, lineterm=""))
        raise Failure("\n".join(["the objects differ", *changes[:20]]))


def check_round_trip(compiler, triple, assembly, direct):
    assembled = direct.with_name("assembled.o")
    run(compiler, f"-mtriple={triple}", assembly, "-o", assembled)
    # Only text keeps the names of labels in inline assembly.
    label = re.compile(r"symbol (?!\$[atd] ).* size 0 info 0 ")
    compare(*([line for line in describe(path) if not label.match(line)] for path in (direct, assembled)))


def check_against_llvm(compiler, source, triple, folder):
    """Mapping symbols, section symbols and build attributes are each assembler's own choice."""
    run("llvm-mc-22", f"-triple={triple}", "-filetype=obj", source, "-o", folder / "llvm.o")
    run(compiler, f"-mtriple={triple}", source, "-o", folder / "ours.o")
    ignored = re.compile(r"symbol (\$[atd])? at |\.ARM\.attributes")
    compare(*([line for line in describe(folder / name) if not ignored.match(line)] for name in ("llvm.o", "ours.o")))


def check(compiler, source, triple, folder):
    if source.suffix == ".s":
        return check_against_llvm(compiler, source, triple, folder)
    if source.suffix == ".c":
        run("clang-22", f"--target={triple}", "-O2", "-g", "-c", "-emit-llvm", source, "-o", folder / "module.bc")
        source = folder / "module.bc"
    for kind, name in ("obj", "direct.o"), ("asm", "module.s"):
        run(compiler, f"-mtriple={triple}", f"-filetype={kind}", source, "-o", folder / name)
    check_round_trip(compiler, triple, folder / "module.s", folder / "direct.o")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--triple", help="in place of those that the files name")
    parser.add_argument("files", nargs="*", type=Path, default=sorted((TESTS / "assembly").iterdir()))
    arguments = parser.parse_args()

    def triples(file):
        return [arguments.triple] if arguments.triple else re.search(r"TRIPLES:(.*)", file.read_text())[1].split()

    cases = {f"{file.name}-{triple}": (file, triple) for file in arguments.files for triple in triples(file)}
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
