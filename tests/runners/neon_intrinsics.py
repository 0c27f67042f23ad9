#!/usr/bin/env python3
"""Calls each intrinsic of <arm_neon.h> on edge and random operands. llc's code for the same IR is the oracle.

The list and the prototypes are read from gcc's header, as clang's hides many in macros. It covers ARMv7, and what ARMv8
adds, with cryptography.
"""

import random
import re
from pathlib import Path

from assembly import check_round_trip
from toolchain import BOUNDED, GCC, QEMU, Failure, argument_parser, check_all, is_llc, run, verify_flags

MACHINES = {"a32-O2": ("armv8a-linux-gnueabihf", "-O2"), "thumb-O0": ("thumbv8a-linux-gnueabihf", "-O0")}
LATER = r"bf16|bfloat|bf|float16|p64|p128|poly64|poly128|dot|mmla|qrdml|vcadd|vcmla"

DRIVER = """
#include <stdio.h>
#include <string.h>
extern const struct { const char* name; void (*run)(void*, const void*); int is_float; } cases[];
static const unsigned char edges[] = {0, 0, 1, 3, 7, 0x7f, 0x80, 0xfb, 0xff, 0xff};
int main(void) {
  unsigned state = 1;
  for (int i = 0; cases[i].name; ++i) {
    unsigned hash = 0;
    for (int round = 0; round < 32; ++round) {
      _Alignas(32) union { unsigned char bytes[256]; float reals[64]; } in, out = {};
      for (int k = 0; k < 256; ++k) {
        state = state * 1664525 + 1013904223;
        in.bytes[k] = round & 1 ? edges[(state >> 16) % sizeof edges] : state >> 24;
        if (cases[i].is_float && k % 4 == 3) in.reals[k / 4] = ((int)(state >> 24) - 128) / (round & 1 ? 32 : 1) / 4.0f;
      }
      cases[i].run(&out, &in);
      for (int k = 0; k < 256; ++k) hash = hash * 31 + out.bytes[k];
    }
    printf("%s %08x\\n", cases[i].name, hash);
  }
}
"""


def prototypes():
    """The result type, name and parameter types of each intrinsic."""
    header = Path(run(GCC, "-print-file-name=include/arm_neon.h").strip()).read_text()
    pattern = r"extern __inline (\w+)\s+__attribute__\s*\(\([^\n]*\)\)\s+(v\w+)\s*\(([^)]*)\)"
    for result, name, parameters in re.findall(pattern, header):
        if not re.search(LATER, result + name + parameters) and not name.startswith(("vreinterpret", "vfmaq_n")):
            yield result, name, [re.sub(r"\s*\w+\s*$", "", each.strip()) for each in parameters.split(",")]


def immediate(rng, name, result, types):
    vectors = [[int(n) for n in found] for each in types for found in re.findall(r"(\d+)x(\d+)", each)[:1]]
    width, lanes = vectors[-1]
    if "lane" in name or "vext" in name:
        return rng.randrange(lanes)
    if re.match(r"vq?r?shru?n", name):
        width //= 2
    least = 0 if re.match(r"v(q?shl|sli)", name) else 1
    most = width if least or "shll" in name else width - 1
    return rng.choice([least, most, rng.randint(least, most)])


def wrapper(rng, result, name, types):
    arguments = []
    for i, type in enumerate(types):
        if type == "const int":
            arguments.append(str(immediate(rng, name, result, types)))
        elif "*" in type:
            arguments.append(f"({type})({'in' if 'const' in type else 'out'} + {rng.choice([0, 8])})")
        else:
            arguments.append(f"*(const {type}*)(in + {64 * i})")
    stored = "" if result == "void" else f"*({result}*)out = "
    return f"static void run_{name}(char* out, const char* in) {{ {stored}{name}({', '.join(arguments)}); }}"


def source(seed):
    rng, known = random.Random(seed), list(prototypes())
    if len(known) < 1500:
        raise Failure(f"found only {len(known)} intrinsics in gcc's header")
    table = [f'{{"{name}", run_{name}, {int("float" in str(types))}}},' for _, name, types in known]
    head = "const struct { const char* name; void (*run)(char*, const char*); int is_float; } cases[] = {"
    return "\n".join(["#include <arm_neon.h>", *(wrapper(rng, *each) for each in known), head, *table, "{}};\n"])


def check(compiler, triple, level, folder):
    (folder / "driver.c").write_text(DRIVER)
    (folder / "cases.c").write_text(source(triple))
    run(GCC, "-O2", "-c", folder / "driver.c", "-o", folder / "driver.o")
    front_end = [f"--target={triple}", "-mfpu=crypto-neon-fp-armv8", "-O2", "-fPIE", "-c", "-emit-llvm"]
    run("clang-22", *front_end, folder / "cases.c", "-o", folder / "cases.bc", timeout=600)
    common = ["-relocation-model=pic", folder / "cases.bc"]
    printed = []
    for command in ["llc-22", "-O1"], [*BOUNDED, compiler, level, *verify_flags(compiler)]:
        run(*command, *common, "-filetype=obj", "-o", folder / "cases.o", timeout=600)
        run(GCC, folder / "driver.o", folder / "cases.o", "-lm", "-o", folder / "cases")
        printed.append(run(*QEMU, "-cpu", "max", folder / "cases").splitlines())
    if wrong := [right.split()[0] for right, ours in zip(*printed, strict=True) if right != ours]:
        raise Failure(f"these differ from llc's: {' '.join(wrong)}")
    if not is_llc(compiler):
        run(compiler, level, *common, "-o", folder / "cases.s")
        check_round_trip(compiler, triple, folder / "cases.s", folder / "cases.o")


def main():
    arguments = argument_parser(__doc__).parse_args()
    check_all(lambda machine, folder: check(arguments.cc, *machine, folder), MACHINES, arguments.keep)


if __name__ == "__main__":
    main()
