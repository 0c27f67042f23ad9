#!/usr/bin/env python3
"""Writes seeded random loops over arrays, and compares what they compute with a build by gcc.

They are for strength reduction and address folding: strides of each sign and size, several exits, values that outlive
the loop, counters that wrap, bytes that make up numbers, and choices that become predicates.
"""

import random

from toolchain import A32, BOUNDED, FULL, GCC, QEMU, THUMB1, THUMB2, Failure, argument_parser, check_all, run
from toolchain import verify_flags

FUNCTIONS = 60
ARRAYS = {"b": "unsigned char", "c": "signed char", "h": "unsigned short", "w": "unsigned", "l": "unsigned long long"}
PRELUDE = """
int printf(const char*, ...);
#define SEPARATE __attribute__((noinline, weak))
SEPARATE unsigned mix(unsigned a, unsigned b, unsigned c) { return a * 31 + b * 7 + c; }
"""
PARAMETERS = ", ".join(f"{kind}* {name}" for name, kind in ARRAYS.items())


def index(chance):
    """Within 20,000 of zero."""
    scaled = f"(int)i * {chance.choice([1, 1, 1, 2, 3, 4, 12, -1, -2])}"
    base = chance.choice([scaled, scaled, scaled, "j", "n - (int)i", f"{scaled} + m"])
    return f"{base} + {chance.choice([0, 0, 1, 2, -1, 70, 1500, -4100])}"


def term(chance):
    at = index(chance)
    return chance.choice([
        *(f"{name}[{at}]" for name in ARRAYS), "i", "j", f"(unsigned)({at})", "s",
        f"(b[{at}] | b[{at} + 1] << 8)", f"(b[{at}] << 8 | b[{at} + 1])",
        f"((unsigned)b[{at}] << 24 | b[{at} + 1] << 16 | b[{at} + 2] << 8 | b[{at} + 3])",
    ])


def statement(chance):
    value, other = term(chance), term(chance)
    low, width = chance.randrange(256), chance.randrange(1, 256)
    return chance.choice([
        *(f"{name}[{index(chance)}] = {value} + s;" for name in ARRAYS),
        f"s = s * 3 + {value};", f"s ^= {value};", f"s += {value};", f"last = &w[{index(chance)}];",
        f"if ({value} & 4) s += {other};", f"if (({value} & 63) == 5) break;", f"if ({value} & 8) continue;",
        f"s = mix(s, {value}, {other});", f"s += (unsigned char)(b[{index(chance)}] - {low}) < {width};",
        f"t = {value}; s = t < s ? 0 : t - s;", f"t = {value}; s += (int)t < 0 ? 0 : (int)t > 255 ? 255 : t;",
        f"t = {value}; s += (int)t < -64 ? -64 : (int)t > 63 ? 63 : t;",
        f"if ({value} & 1 && {other} & 2) s = mix(s, 1, 2);",
    ])


def function(chance, name):
    head = chance.choice([
        "i = 0; i != n; ++i", "i = 0; i < n; ++i", "i = m; i != m + n; ++i", "i = n; i != 0; --i",
        "i = 0; i != 2 * n; i += 2", "i = 0; i < 37; ++i", "i = 0; i < n * m; i += m", "i = n; i-- > 0;",
        "i = 0; i != n + 0x40000000u; ++i", "i = n; i > 2; i -= 3",
    ])
    escape = "if (j > 300 || j < -300) break;" if "0x4" in head else ""
    body = " ".join(statement(chance) for _ in range(chance.randint(1, 5)))
    loop = f"for ({head}) {{ j += {chance.choice(['1', '-1', '2', 'm'])}; {escape} {body} }}"
    if chance.random() < 0.3:
        loop = f"for (int round = 0; round < m; ++round) {{ j = round; {loop} }}"
    result = chance.choice(["s", "s", "s + i", "s + j", "s + *last"])
    return (f"SEPARATE unsigned {name}({PARAMETERS}, unsigned n, int m) {{\n"
            f"  unsigned i = 0, s = 1, t, *last = w; int j = 0;\n  {loop}\n  return {result};\n}}\n")


def program(seed):
    chance = random.Random(seed)
    names = [f"f{number}" for number in range(FUNCTIONS)]
    arrays = "".join(f"static {kind} {name}[40000];\n" for name, kind in ARRAYS.items())
    each = "for (int at = 0; at < 40000; ++at)"
    fill = " ".join(f"{name}[at] = (x = x * 1664525 + 1013904223) >> 9 ^ x << 16;" for name in ARRAYS)
    middles = ", ".join(f"{name} + 20000" for name in ARRAYS)
    return f"""{PRELUDE}{arrays}{"".join(function(chance, name) for name in names)}
static unsigned (*const functions[])({PARAMETERS}, unsigned, int) = {{{", ".join(names)}}};
int main(void) {{
  unsigned x = 1;
  {each} {{ {fill} }}
  for (int f = 0; f < {FUNCTIONS}; ++f) {{
    for (int n = 0; n < 50; n += 1 + 2 * n) printf("f%d %u\\n", f, functions[f]({middles}, n, 1 + n % 5));
  }}
  {each} x = x * 33 + {" + ".join(f"{name}[at]" for name in ARRAYS)};
  printf("%u\\n", x);
}}
"""


def check(compiler, seed, folder):
    source, module, made, built = (folder / name for name in ("loops.c", "loops.bc", "loops.o", "loops.elf"))
    source.write_text(program(seed))
    run(GCC, "-w", source, "-o", built)
    expected = run(*QEMU, built).splitlines()
    for machine in A32, THUMB2, THUMB1:
        run(*machine.clang, "-O2", "-w", "-fno-unroll-loops", "-c", "-emit-llvm", source, "-o", module)
        run(*BOUNDED, compiler, *verify_flags(compiler), "-filetype=obj", module, "-o", made)
        machine.adapt(made)
        run(GCC, made, "-no-pie", "-o", built)
        for found, wanted in zip(run(*QEMU, built).splitlines(), expected):
            if found != wanted:
                raise Failure(f"on {machine.triple}, '{found}' should be '{wanted}'")


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"seed-{seed}": seed for seed in range(40 if FULL else 4)}
    check_all(lambda seed, folder: check(arguments.cc, seed, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
