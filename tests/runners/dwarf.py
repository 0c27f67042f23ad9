#!/usr/bin/env python3
"""Checks DWARF: that it is well formed however it is made, that it leaves the code alone, and what gdb makes of it.

Given bitcode files, it runs the checks that need no debugger on those instead.
"""

import itertools
import json
import re
import subprocess
import time
from functools import partial
from pathlib import Path

from assembly import check_round_trip
from programs import ASSEMBLERS
from toolchain import A32, BOUNDED, CLANG, GCC, QEMU, TESTS, THUMB1, THUMB2, TRIPLE, Failure
from toolchain import argument_parser, check_all, run

SOURCES = TESTS / "debugging"
VARIANTS = {
    "O2": (["-O2", "-gdwarf-5"], ["-O2"]),
    "O2-version4-sections": (["-O2", "-gdwarf-4"], ["-O2", "-function-sections", "-data-sections"]),
    "O0": (["-O0", "-gdwarf-5"], ["-O0"]),
    "thumb": (["-O2", "-gdwarf-5", "-mthumb"], ["-O2"]),
    "lines": (["-O2", "-gline-tables-only"], ["-O2"]),
}
PIC = "-relocation-model=pic"

MODULE = f"""
target triple = "{TRIPLE}"
define i32 @f(i32 %x) !dbg !3 {{
    #dbg_value(i32 %x, !6, !DIExpression(), !5)
  ret i32 %x, !dbg !5
}}
!llvm.dbg.cu = !{{!0}}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "a.c", directory: "/")
!2 = distinct !DILexicalBlock(scope: !3, file: !1)
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DINamespace(name: "n", scope: null)
!5 = !DILocation(line: 2, scope: !2)
!6 = !DILocalVariable(name: "x", scope: !2, type: !7)
!7 = !DIDerivedType(tag: DW_TAG_typedef, name: "t", scope: !4, baseType: !8)
!8 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
"""
# What to replace in that module, and the message that it then gets.
DAMAGE = [
    ("Block(scope: !3", "Block(scope: !2", "its scopes form a circle"),
    ("Block(scope: !3", "BlockFile(scope: !2", "its nodes form a circle"),
    ("line: 2, scope: !2", "line: 2, scope: !2, inlinedAt: !5", "its scopes form a circle"),
    ("line: 2, scope: !2", "line: 2, scope: !8", "a scope is neither a subprogram nor a block of one"),
    ("scope: null", "scope: !7", "its scopes form a circle"),
    ("baseType: !8", "baseType: !7", "a type is made from itself"),
    ("baseType: !8", "baseType: !4", "a type is not of any kind"),
    ("baseType: !8", "baseType: !9", "!9 is not defined"),
    ("%x, !6", "%x, !7", "a debug record names no local variable"),
    ("unit: !0", "unit: !1", "a function's unit is not in !llvm.dbg.cu"),
    ("C11, file: !1", "C11, file: !8", "a file is not a DIFile"),
]


def compile_source(source, flags, folder):
    common = ["-fPIC", "-fno-rtti", "-fwrapv", "-c", "-emit-llvm"]
    run(*CLANG, *flags, *common, source.name, "-o", folder / "module.bc", cwd=source.parent)
    return folder / "module.bc"


def translate(compiler, flags, module, output):
    run(*BOUNDED, compiler, PIC, *flags, f"-filetype={'obj' if output.suffix == '.o' else 'asm'}", module, "-o", output)
    return output


def link(made):
    run(GCC, made, "-shared-libgcc", "-lstdc++", "-Wl,--fatal-warnings", "-o", made.with_suffix(".elf"))
    return made.with_suffix(".elf")


def verify(path):
    report = run("llvm-dwarfdump-22", "--verify", path)
    if "warning" in report or ".debug_info" not in run("llvm-readelf-22", "-S", path):
        raise Failure(f"{path.name} has no clean DWARF\n{report}")


def check_module(compiler, flags, module, folder):
    """Returns the object, and those that other assemblers make of the text."""
    direct = translate(compiler, [*flags, "--verify", "-j1"], module, folder / "direct.o")
    verify(direct)
    run("llvm-dis-22", module, "-o", folder / "module.ll")
    for name, source, extra in ("from-text.o", folder / "module.ll", []), ("threaded.o", module, ["-j4"]):
        if translate(compiler, flags + extra, source, folder / name).read_bytes() != direct.read_bytes():
            raise Failure(f"{name} differs from direct.o")

    run("opt-22", "--strip-debug", module, "-o", folder / "plain.bc")
    plain = translate(compiler, flags, folder / "plain.bc", folder / "plain.o")
    if len({run("llvm-objdump-22", "-dr", path).partition("file format")[2] for path in (direct, plain)}) != 1:
        raise Failure("debug information changes the code")

    assembly = translate(compiler, flags, module, folder / "module.s")
    check_round_trip(compiler, TRIPLE, assembly, direct)
    for name, assembler in ASSEMBLERS.items():
        run(*assembler, assembly, "-o", folder / f"{name}.o")
        verify(folder / f"{name}.o")
    return direct, folder / "assembled.o", *(folder / f"{name}.o" for name in ASSEMBLERS)


def debug(program, *commands):
    """Returns what gdb prints."""
    socket = program.with_suffix(".socket")
    socket.unlink(missing_ok=True)
    with subprocess.Popen([*QEMU, "-g", socket.name, program], cwd=program.parent, stderr=subprocess.DEVNULL) as guest:
        try:
            while not socket.exists() and guest.poll() is None:
                time.sleep(0.01)
            script = ["set width 0", f"set sysroot {QEMU[-1]}", f"target remote {socket.name}", *commands, "kill"]
            arguments = [word for command in script for word in ("-ex", command)]
            return run("gdb-multiarch", "-nx", "-batch", program, *arguments, cwd=program.parent, timeout=600)
        finally:
            guest.kill()


def check_source(compiler, source, variant, folder):
    front_end_flags, flags = VARIANTS[variant]
    objects = check_module(compiler, flags, compile_source(source, front_end_flags, folder), folder)
    programs = [link(made) for made in objects]
    if len({run("llvm-dwarfdump-22", "--all", path).partition("file format")[2] for path in programs}) != 1:
        raise Failure("the DWARF of the linked program depends on the assembler")
    verify(programs[0])
    commands = re.findall(r"^// GDB: (.*)", source.read_text(), re.M)
    if not commands:
        return
    expected = re.findall(r"^// SEES: (.*)", source.read_text(), re.M)
    if variant == "lines":
        commands = [*commands[:2], "backtrace"]
        expected = [text.rpartition(" ")[2] for text in expected if f" at {source.name}:" in text]
    rest = transcript = debug(programs[0], *commands)
    for text in expected:
        _, found, rest = rest.partition(text)
        if not found:
            raise Failure(f"gdb does not print '{text}' in its place:\n{transcript}")


def step_through(compiler, source, front_end_flags, flags, folder, machine=A32):
    module = compile_source(source, ["-g", *front_end_flags], folder)
    made = translate(compiler, flags, module, folder / "stepped.o")
    machine.adapt(made)
    program = link(made)
    transcript = debug(program, f"source {Path(__file__).resolve().with_name('gdb_stepper.py')}")
    if "REPORT" not in transcript:
        raise Failure(f"the stepper did not finish:\n{transcript[-2000:]}")
    report = json.loads(transcript.partition("REPORT")[2].splitlines()[0])
    # Within a predicated epilogue, the caller is unknown.
    lost = [place for place in report["stopped"] if not re.search(r"(eq|ne|cs|cc|mi|pl|hi|ls|ge|lt|gt|le)$", place)]
    if report["wrong"] or lost:
        raise Failure(f"the caller is wrong or missing at {sorted(set(report['wrong'] + lost))}")
    return report


def check_stepping(compiler, source, folder):
    """Optimised code shows only values that the variable also has without optimisation, and shows most variables."""
    truth = step_through(compiler, source, ["-O0"], ["-O0"], folder)["values"]
    for level, mode in itertools.product((["-O2"], ["-O1", "-fno-omit-frame-pointer"]), ("-marm", "-mthumb")):
        flags = [*level, mode]
        report = step_through(compiler, source, flags, ["-O2"], folder)
        invented = {name: set(seen) - set(truth[name]) for name, seen in report["values"].items()}
        if invented := {name: values for name, values in invented.items() if values}:
            raise Failure(f"with {flags}, variables show values that they never have: {invented}")
        if report["shown"] < report["missing"]:
            raise Failure(f"with {flags}, variables are shown {report['shown']} times, and not {report['missing']}")


def check_split_stack(compiler, machine, folder):
    flags = ["-O2", "-fsplit-stack", f"--target={machine.triple}", *machine.flags]
    step_through(compiler, SOURCES / "split_stack.c", flags, ["-O2"], folder, machine)


def check_damage(compiler, folder):
    module = folder / "module.ll"
    module.write_text(MODULE)
    verify(translate(compiler, [], module, folder / "module.o"))
    for old, new, message in DAMAGE:
        module.write_text(MODULE.replace(old, new))
        done = subprocess.run([*BOUNDED, compiler, module], capture_output=True, text=True, timeout=60)
        if done.returncode != 1 or message not in done.stderr:
            raise Failure(f"with '{new}', the status is {done.returncode} and the message: {done.stderr}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("modules", nargs="*", type=Path)
    arguments = parser.parse_args()
    compiler = arguments.cc
    cases = {path.stem: partial(check_module, compiler, ["-O2"], path) for path in arguments.modules}
    if not cases:
        for source in sorted(SOURCES.iterdir()):
            cases |= {f"{source.name}-{name}": partial(check_source, compiler, source, name) for name in VARIANTS}
        cases["stepping"] = partial(check_stepping, compiler, SOURCES / "stepping.c")
        for machine in A32, THUMB2, THUMB1:
            cases[f"split-stack-{machine.triple}"] = partial(check_split_stack, compiler, machine)
        cases["damage"] = partial(check_damage, compiler)
    check_all(lambda check, folder: check(folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
