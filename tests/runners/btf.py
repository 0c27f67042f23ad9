#!/usr/bin/env python3
"""Checks the BTF and the ELF conventions of BPF objects against llc's, and that bpftool takes the objects.

It compiles tests/bpf/*.c and examples/*.bpf.c for both byte orders, or the given C or bitcode files.
With `./dev test --full` it also takes every module of the suites bpf-selftests and bpf-tools.
"""

import json
import re
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path

from toolchain import BPF_CLANG, BPF_SOURCES, FULL, TESTS, Failure, argument_parser, check_all, run

sys.path.insert(0, str(TESTS.parent / "bench"))
from ys import bpf  # noqa: E402

BPFTOOL = "/usr/sbin/bpftool"


def types_of(path):
    """Describes each type without its number, by what it is made of, to a depth that tells types apart."""
    types = json.loads(run(BPFTOOL, "-j", "btf", "dump", "file", path))["types"]

    def describe(item, names):
        if isinstance(item, list):
            return tuple(describe(each, names) for each in item)
        if not isinstance(item, dict):
            return item
        fields = {key: names.get(value, 0) if key.endswith("type_id") else describe(value, names)
                  for key, value in item.items() if key != "id"}
        if "vars" in fields:  # The kernel's functions are listed in the order of their first calls.
            fields["vars"] = frozenset(fields["vars"])
        return tuple(fields.values())

    names = {}
    for _ in range(8):
        names = {each["id"]: hash(describe(each, names)) for each in types}
    return Counter((each["kind"], each["name"], names[each["id"]]) for each in types)


def contents_of(path, section, folder):
    run("llvm-objcopy-22", f"--dump-section={section}={folder / 'section'}", path, folder / "discarded")
    return (folder / "section").read_bytes()


def layout_of(path):
    """The sections that a loader reads, with their flags, and the kinds of relocation that each has."""
    (listing,) = json.loads(run("llvm-readobj-22", "--elf-output-style=JSON", "-S", "-r", path))
    sections = {each["Section"]["Index"]: each["Section"] for each in listing["Sections"]}
    facts = set()
    for section in sections.values():
        name, kind = section["Name"]["Name"], section["Type"]["Name"]
        if kind in ("SHT_PROGBITS", "SHT_NOBITS") and not name.startswith(".debug"):
            facts.add((name, kind, section["Flags"]["Value"]))
    for table in listing["Relocations"]:
        name = sections[sections[table["SectionIndex"]]["Info"]]["Name"]["Name"]
        if not name.startswith(".debug"):
            entries = (each["Relocation"] for each in table["Relocs"])
            facts |= {(name, entry["Type"]["Name"], entry["Symbol"]["Name"]) for entry in entries}
    return facts


def ext_records(path, folder):
    """The parts of .BTF.ext, each a list of (section, offset, field...), and a way to read a string."""
    types, ext = contents_of(path, ".BTF", folder), contents_of(path, ".BTF.ext", folder)
    order = "<" if types[0] == 0x9F else ">"
    header, strings = struct.unpack_from(order + "4xI8xI", types)
    parts = []
    for start, size in struct.iter_unpack(order + "II", ext[8:32]):
        words = list(struct.unpack_from(f"{order}{size // 4}I", ext, 32 + start))
        records, at = [], 1
        while at < len(words):
            section, count, stride = words[at], words[at + 1], words[0] // 4
            records += [(section, *words[at + 2 + i * stride :][:stride]) for i in range(count)]
            at += 2 + count * stride
        parts.append(records)
    return parts, lambda offset: bpf.string_at(types, header + strings + offset)


def check_records(ours, theirs, folder):
    (functions, lines, relocations), text = ext_records(ours, folder)
    (their_functions, their_lines, their_relocations), their_text = ext_records(theirs, folder)
    same("the count of function records", Counter(text(each[0]) for each in functions),
         Counter(their_text(each[0]) for each in their_functions))
    places = [each[:2] for each in lines]
    if places != sorted(set(places)) or not {each[:2] for each in functions} <= set(places):
        raise Failure("line records must rise, and start each function")
    quoted = {(text(file), where >> 10): text(line) for _, _, file, line, where in lines}
    for _, _, file, line, where in their_lines:
        if quoted.get((their_text(file), where >> 10), their_text(line)) != their_text(line):
            raise Failure(f"the text of line {where >> 10} differs from llc's")
    same("CO-RE records", {(text(each[0]), text(each[3]), each[4]) for each in relocations},
         {(their_text(each[0]), their_text(each[3]), each[4]) for each in their_relocations})


def same(what, ours, theirs):
    if ours != theirs:
        raise Failure(f"{what}: only ours has {list(ours - theirs)[:8]}, and only llc's {list(theirs - ours)[:8]}")


def works(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def check_module(compiler, module, flags, folder):
    ours, theirs = folder / "ours.o", folder / "llc.o"
    if not works("llc-22", "-O2", "-filetype=obj", *flags, module, "-o", theirs):
        return False
    done = subprocess.run([compiler, "-filetype=obj", *flags, module, "-o", ours], capture_output=True, text=True)
    if done.returncode or done.stderr:
        raise Failure(done.stderr)
    same("types", types_of(ours), types_of(theirs))
    layout = layout_of(ours)
    # Whether code copies a constant from memory or holds it in instructions is the compiler's choice.
    same("sections and relocations", *({fact for fact in facts if not str(fact[2]).startswith(".rodata")
                                        or fact[0] == ".BTF"} for facts in (layout, layout_of(theirs))))
    if any(name == ".BTF.ext" for name, *_ in layout):
        check_records(ours, theirs, folder)
    for action in (["gen", "skeleton"], ["gen", "object", folder / "linked.o"]):
        if works(BPFTOOL, *action, theirs):
            run(BPFTOOL, *action, ours)

    run("llvm-dis-22", module, "-o", folder / "text.ll")
    run(compiler, "-filetype=obj", *flags, folder / "text.ll", "-o", folder / "text.o")
    if (folder / "text.o").read_bytes() != ours.read_bytes():
        raise Failure("text and bitcode give different objects")
    return True


def check_source(compiler, source, triple, folder):
    module, ours = folder / "module.bc", folder / "ours.o"
    run(*BPF_CLANG, f"--target={triple}", source, "-o", module)
    if not check_module(compiler, module, [], folder):
        raise Failure("llc does not compile it")
    if triple == "bpfel":  # bpftool takes only the host's byte order.
        if not re.search(r"struct bpf_program \*\w+;", run(BPFTOOL, "gen", "skeleton", ours)):
            raise Failure("the skeleton has no program")
        run(BPFTOOL, "gen", "object", folder / "linked.o", ours)

    assembled = folder / "assembled.o"
    run(compiler, module, "-o", folder / "ours.s")
    layout = layout_of(ours)
    for assembler in (["llvm-mc-22", f"-triple={triple}"], [compiler, f"-mtriple={triple}"]):
        run(*assembler, "-mcpu=v4", "-filetype=obj", folder / "ours.s", "-o", assembled)
        same(f"assembled by {assembler[0]}", layout, layout_of(assembled))
        for name in (name for name, kind, _ in layout if kind == "SHT_PROGBITS"):
            if contents_of(ours, name, folder) != contents_of(assembled, name, folder):
                raise Failure(f"{assembler[0]} makes another {name} from our assembly")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("files", nargs="*", type=Path, default=BPF_SOURCES)
    arguments = parser.parse_args()
    cases = {}
    for file in arguments.files:
        if file.suffix == ".c":
            cases |= {f"{file.stem}-{triple}": (check_source, file, triple) for triple in ("bpfel", "bpfeb")}
        else:
            cases[file.stem] = (check_module, file, [])
    for suite in [bpf.Selftests(), bpf.Tools()] if FULL else []:
        run(sys.executable, TESTS.parent / "bench/yardstick", "prepare", suite.name, timeout=7200)
        cases |= {f"{suite.name}-{file.stem}": (check_module, file, suite.flags) for file in suite.modules()}
    check_all(lambda case, folder: case[0](arguments.cc, *case[1:], folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
