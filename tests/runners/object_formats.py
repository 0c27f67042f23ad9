#!/usr/bin/env python3
"""Checks what running code cannot show of Mach-O and COFF: what a file tells the linker, and what is refused."""

import subprocess
from functools import partial

from toolchain import Failure, argument_parser, check_all, run
from windows_unwind import check_unwind_data

DARWIN, WINDOWS, LINUX = "thumbv7-apple-ios9.3.1", "thumbv7-windows-msvc", "armv7-linux-gnueabihf"
FUNCTION = "define void @f() { ret void }\n"
THREAD_LOCAL = "@t = thread_local global i32 1\ndefine ptr @f() { ret ptr @t }\n"
THREAD_POINTER = "declare ptr @llvm.thread.pointer()\n" \
    "define ptr @f() { %p = call ptr @llvm.thread.pointer()\n ret ptr %p }\n"
OPTIONS = '!llvm.linker.options = !{!0}\n!0 = !{!"-framework", !"Two words"}\n'
USED = '@v = global i32 1\n@llvm.used = appending global [1 x ptr] [ptr @v], section "llvm.metadata"\n'


def with_assembly(text):
    return f'@v = global i32 1\ndefine void @f() {{ call void asm sideeffect "{text}", ""()\n ret void }}\n'


def with_unit(kind):
    return (f"{FUNCTION}!llvm.dbg.cu = !{{!0}}\n!1 = !DIFile(filename: \"a.c\", directory: \"\")\n"
            f"!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: {kind})\n")


# The flags, the module, and the message.
REFUSED = [
    (DARWIN, "$c = comdat any\n@c = global i32 1, comdat", "'c' is in a comdat, which Mach-O does not have"),
    (DARWIN, 'module asm "nop"', "module-level assembly is not supported in Mach-O"),
    (DARWIN, FUNCTION + "@i = ifunc void (), ptr @f", "the ifunc 'i' is not supported in Mach-O"),
    (DARWIN, '@v = global i32 1, section "data"', "the section 'data' is not a segment and a section"),
    (DARWIN, '@v = global i32 1, section "A,b\\0A.long 1"', "is not a segment and a section"),
    (DARWIN, '@v = global i32 1, section "A,b,symbol_stubs"', "'symbol_stubs' in the section"),
    (DARWIN, '@v = global i32 1, section "A,b,zerofill"', "'v' is not all zeros"),
    (DARWIN, '@v = global i32 1\n@"\\01_v" = global i32 2', "@v is defined twice"),
    (DARWIN, "@x = external global i8\n"
     "@v = global i32 sub (i32 ptrtoint (ptr @x to i32), i32 ptrtoint (ptr @v to i32))",
     "Mach-O cannot give a distance to '_x'"),
    (DARWIN, "define arm_aapcs_vfpcc void @f() { ret void }", "the calling convention 'cc 68' is not supported"),
    (DARWIN, 'define void @f() "split-stack" { call void @f()\n ret void }', "split stack is not supported outside"),
    (DARWIN, with_assembly(".pushsection x; .popsection"), "beyond its own statement is not supported in Mach-O"),
    (DARWIN, with_assembly(".short _v"), "Mach-O has no relocation for this reference to 'v'"),
    (WINDOWS, with_assembly("movw r0, :lower16:v; nop; movt r0, :upper16:v"), "the two halves of the address of 'v'"),
    (WINDOWS, "$c = comdat any\n@v = global i32 1, comdat($c)", "the comdat 'c' has no member of that name"),
    (WINDOWS, '@"a\\22 /b" = dllexport global i32 1', "cannot be given to the linker"),
    (WINDOWS, "@v = common global i32 0, align 64", "COFF cannot align the common 'v' to 64"),
    (WINDOWS, '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"cfguard", i32 2}', "the module flag 'cfguard'"),
    (WINDOWS + " -mattr=-thumb-mode", FUNCTION, "code for Windows without Thumb-2"),
    (WINDOWS, "declare i32 @__CxxFrameHandler3(...)\ndefine void @f() personality ptr @__CxxFrameHandler3 {\n"
     "invoke void @f() to label %a unwind label %b\na: ret void\n"
     "b: %p = cleanuppad within none []\ncleanupret from %p unwind to caller }", "cleanuppad"),
    (WINDOWS, with_assembly(".space 600000").replace("()", '() "frame-pointer"="all"', 1), "too long for Windows"),
    (LINUX, "$c = comdat largest\n@c = global i32 1, comdat", "a comdat of kind largest"),
    (LINUX, OPTIONS, "!llvm.linker.options"),
    (LINUX + " -mattr=+darwin", FUNCTION, "the feature 'darwin' cannot be changed"),
]

# The flags, the module, a command, and what that prints for both the object and llvm-mc's object of the assembly.
HEADERS, SYMBOLS = "llvm-objdump-22 --macho --private-headers", "llvm-nm-22 -m"
SHOWN = [
    (DARWIN, FUNCTION, HEADERS, "version 9.3.1"),
    ("thumbv7s-apple-ios", FUNCTION, HEADERS, "V7S"),
    (DARWIN, OPTIONS, HEADERS, "string #2 Two words"),
    (DARWIN, USED, SYMBOLS, "external [no dead strip] _v"),
    (DARWIN, "@v = weak hidden global i32 1", SYMBOLS, "weak private external _v"),
    (DARWIN, "@v = common global i8 0, align 16", SYMBOLS, "(common) (alignment 2^4) external _v"),
    (DARWIN, with_assembly("movw r0, :lower16:_v"), "llvm-objdump-22 --macho -r", "HALF"),
    (DARWIN, FUNCTION + "@llvm.global_dtors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} "
     "{i32 65535, ptr @f, ptr null}]", HEADERS, "S_MOD_TERM_FUNC_POINTERS"),
    (WINDOWS, OPTIONS, "llvm-readobj-22 --coff-directives", "-framework Two words"),
    (WINDOWS, USED, "llvm-readobj-22 --coff-directives", '/INCLUDE:"v"'),
    (WINDOWS, "$c = comdat nodeduplicate\n@c = global i32 1, comdat", "llvm-readobj-22 -s", "NoDuplicates"),
    (WINDOWS, "$c = comdat exactmatch\n@c = global i32 1, comdat", "llvm-readobj-22 -s", "Checksum: 0xB8BC6765"),
    (WINDOWS, "@v = global [70000 x ptr] [" + ", ".join(["ptr @v"] * 70000) + "]", "llvm-objdump-22 -r", "000445bc"),
    (WINDOWS, "define void @f() sspreq { ret void }", "llvm-nm-22", "U __security_check_cookie"),
    ("armv7-linux-androideabi28", THREAD_LOCAL, "llvm-nm-22", "D __emutls_v.t"),
    ("armv7-linux-androideabi29", THREAD_LOCAL, "llvm-objdump-22 -r", "R_ARM_TLS_IE32"),
    ("armv7-linux-android -emulated-tls=0", THREAD_LOCAL, "llvm-objdump-22 -r", "R_ARM_TLS_IE32"),
    (LINUX, THREAD_POINTER, "llvm-nm-22", "U __aeabi_read_tp"),
    (LINUX + " -mattr=+read-tp-tpidrurw", THREAD_POINTER, "llvm-objdump-22 -d", "c13, c0, #0x2"),
    (LINUX + " -mattr=+read-tp-tpidruro", THREAD_POINTER, "llvm-objdump-22 -d", "c13, c0, #0x3"),
    (LINUX + " -mattr=+read-tp-tpidrprw", THREAD_POINTER, "llvm-objdump-22 -d", "c13, c0, #0x4"),
]


def translate(compiler, flags, module, output):
    command = [compiler, *f"-mtriple={flags}".split(), f"-filetype={'asm' if output.suffix == '.s' else 'obj'}"]
    return subprocess.run([*command, "-o", output], input=module, capture_output=True, text=True, timeout=60)


def check_refused(flags, module, message, compiler, folder):
    done = translate(compiler, flags, module, folder / "a.o")
    if done.returncode != 1 or message not in done.stderr:
        raise Failure(f"expected `{message}`, but got status {done.returncode} and `{done.stderr}`")


def check_shown(flags, module, viewer, expected, compiler, folder):
    for name in "a.o", "a.s":
        if (done := translate(compiler, flags, module, folder / name)).returncode:
            raise Failure(done.stderr)
    run("llvm-mc-22", f"-triple={flags.split()[0]}", "-filetype=obj", folder / "a.s", "-o", folder / "b.o")
    for name in "a.o", "b.o":
        if expected not in run(*viewer.split(), folder / name):
            raise Failure(f"`{viewer}` does not show `{expected}` in {name}")


def check_debug_warning(compiler, folder):
    """For Windows, clang writes a unit even without -g."""
    for kind, warns in ("FullDebug", True), ("NoDebug", False):
        done = translate(compiler, WINDOWS, with_unit(kind), folder / "a.o")
        if done.returncode or ("debug information is not supported" in done.stderr) != warns:
            raise Failure(f"for {kind}: `{done.stderr}`")


def check_pools_and_epilogues(compiler, folder):
    """In one of these functions, a literal falls due in the middle of the epilogue."""
    functions = [
        f'define float @f{n}() {{\n %a = alloca [4100 x i8]\n'
        ' call void asm sideeffect "", "r,~{r4},~{d8}"(ptr %a)\n'
        ' %x = call float asm sideeffect "", "=t,0"(float 0x3FF3C0CA20000000)\n'
        + ' call void asm sideeffect "nop", ""()\n' * n + " ret float %x }\n" for n in range(485, 515)]
    if (done := translate(compiler, WINDOWS, "".join(functions), folder / "a.o")).returncode:
        raise Failure(done.stderr)
    run("lld-link-22", "/dll", "/noentry", "/force:unresolved", folder / "a.o", f"/out:{folder / 'a.dll'}")
    check_unwind_data(folder / "a.dll")


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"refused-{number}": partial(check_refused, *row) for number, row in enumerate(REFUSED)}
    cases |= {f"shown-{number}": partial(check_shown, *row) for number, row in enumerate(SHOWN)}
    cases |= {"debug-warning": check_debug_warning, "pools-and-epilogues": check_pools_and_epilogues}
    check_all(lambda check, folder: check(arguments.cc, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
