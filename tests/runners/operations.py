#!/usr/bin/env python3
"""Checks the rules for each operation, at many types, on edge and random values. LLVM's JIT on the host is the oracle.

Each case is a function of its own, with some operands constant, so that the rules for constants fire too.
The operands avoid poison, and a NaN is replaced by zero before it is printed.
"""

import random
import struct

from toolchain import A32, ARMV6, BOUNDED, FULL, GCC, QEMU, THUMB1, THUMB2, Failure, InstructionSet
from toolchain import argument_parser, check_all, run, verify_flags

WIDTHS = [1, 2, 7, 8, 13, 16, 24, 31, 32, 32, 32, 33, 48, 63, 64, 64, 64, 65, 96, 128, 129, 256]
FLOATS = {"half": 16, "float": 32, "double": 64}
INSTRUCTIONS = "add sub mul and or xor shl lshr ashr udiv urem sdiv srem".split()
SATURATING = "uadd.sat sadd.sat usub.sat ssub.sat ushl.sat sshl.sat".split()
PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge".split()
FLOAT_PREDICATES = "oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une".split()
REALS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 127.5, -128.5, 255.0, 256.0, 65504.0, 2.0**31, -(2.0**31), 2.0**32, 2.0**63]
REALS += [-(2.0**63), 2.0**64, 3 * 2.0**100, 2.0**-20, 2.0**-140, 2.0**-1040, *map(float, ["inf", "-inf", "nan"])]
MACHINES = [
    (A32, ["-O2"]),
    (A32, ["-O0", "-mattr=+strict-align,+hwdiv-arm"]),
    (ARMV6, ["-O2", "-mattr=+vfp2"]),
    (THUMB2, ["-O2"]),
    (THUMB2, ["-O2", "-mattr=+neon,+vfp4"]),
    (InstructionSet("thumbv7m-none-eabihf", ()), ["-O2", "-mattr=+vfp4d16sp"]),
    (THUMB1, ["-O2"]),
]

PRINT = """
@format = private constant [7 x i8] c"%08x%c\\00"
declare i32 @printf(ptr, ...)
define void @show(ptr %p, i32 %words) noinline {
entry:
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %at = getelementptr i32, ptr %p, i32 %i
  %word = load i32, ptr %at
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %words
  %gap = select i1 %more, i32 32, i32 10
  call i32 (ptr, ...) @printf(ptr @format, i32 %word, i32 %gap)
  br i1 %more, label %loop, label %done
done:
  ret void
}
"""


class Case:
    """One function: its parameters, the arguments for them, and a body that leaves an integer in %r."""

    def __init__(self, rng):
        self.rng, self.parameters, self.arguments = rng, [], []
        kinds = [self.binary] * 4 + [self.intrinsic] * 3 + [self.compare, self.resize, self.memory, self.vector]
        self.body, self.width = rng.choice(kinds + [self.real, self.convert, self.convert])()

    def number(self, width):
        rng = self.rng
        edges = [0, 1, 2, 3, 7, 10, -1, -2, 1 << width - 1, 1 << rng.randrange(width), rng.randrange(-300, 300)]
        value = rng.choice(edges) - rng.randrange(2) if rng.random() < 0.6 else rng.getrandbits(rng.randint(1, width))
        return value % (1 << width)

    def operand(self, type, text):
        if self.rng.random() < 0.3:
            return text
        self.parameters.append(f"{type} %p{len(self.parameters)}")
        self.arguments.append(f"{type} {text}")
        return self.parameters[-1].split()[-1]

    def integer(self, width, value=None):
        return self.operand(f"i{width}", str(self.number(width) if value is None else value))

    def floating(self, type, value=None):
        if value is None:
            value = self.rng.choice(REALS) if self.rng.random() < 0.6 else self.rng.uniform(-1000, 1000)
        code = {"half": "e", "float": "f", "double": "d"}[type]
        try:
            packed = struct.pack(">" + code, value)
        except OverflowError:
            packed = struct.pack(">" + code, float("inf"))
        exact = struct.pack(">d", *struct.unpack(">" + code, packed))
        return self.operand(type, f"0xH{packed.hex()}" if type == "half" else f"0x{exact.hex()}")

    def second(self, op, width):
        """An operand for which the operation is defined."""
        value = self.number(width)
        if "sh" in op and "fsh" not in op:
            return value % width
        return 3 if ("div" in op or "rem" in op) and value in (0, (1 << width) - 1) else value

    def binary(self):
        op = self.rng.choice(INSTRUCTIONS)
        width = self.rng.choice([w for w in WIDTHS if w > 2 or op[1:] not in ("div", "rem")])
        return f"%r = {op} i{width} {self.integer(width)}, {self.integer(width, self.second(op, width))}", width

    def intrinsic(self):
        width = self.rng.choice(WIDTHS)
        t, a = f"i{width}", self.integer(width)
        overflows = [f"{sign}{op}.with.overflow" for sign in "us" for op in ("add", "sub", "mul")]
        unary = ["abs", "ctlz", "cttz", "ctpop", "bitreverse"] + ["bswap"] * (width % 16 == 0)
        funnels = ["fshl", "fshr"] * (width != 129)  # The oracle cannot compile those.
        name = self.rng.choice(overflows + unary + funnels + SATURATING + "smin smax umin umax ucmp scmp".split())
        if name in unary:
            return f"%r = call {t} @llvm.{name}.{t}({t} {a}{', i1 0' if name in unary[:3] else ''})", width
        b = a if "fsh" in name and self.rng.random() < 0.4 else self.integer(width, self.second(name, width))
        operands = f"{t} {a}, {t} {b}" + (f", {t} {self.integer(width)}" if "fsh" in name else "")
        if name in overflows:
            return f"%s = call {{{t}, i1}} @llvm.{name}.{t}({operands})\n%r = extractvalue {{{t}, i1}} %s, 1", 1
        if "cmp" in name:
            return f"%r = call i8 @llvm.{name}.i8.{t}({operands})", 8
        return f"%r = call {t} @llvm.{name}.{t}({operands})", width

    def compare(self):
        width, chosen = self.rng.choice(WIDTHS), self.rng.choice(WIDTHS)
        value = self.number(width)
        other = (value + self.rng.randint(-1, 1)) % (1 << width) if self.rng.random() < 0.5 else None
        operands = f"{self.integer(width, value)}, {self.integer(width, other)}"
        test = f"%c = icmp {self.rng.choice(PREDICATES)} i{width} {operands}"
        return f"{test}\n%r = select i1 %c, i{chosen} {self.integer(chosen)}, i{chosen} {self.integer(chosen)}", chosen

    def resize(self):
        narrow, middle, wide = sorted(self.rng.sample(sorted(set(WIDTHS)), 3))
        extend = self.rng.choice(["zext", "sext"])
        return f"%t = trunc i{wide} {self.integer(wide)} to i{narrow}\n%r = {extend} i{narrow} %t to i{middle}", middle

    def memory(self):
        width, offset = self.rng.choice(WIDTHS), self.rng.randrange(4)
        place = f"%m = alloca [40 x i8], align 8\n%at = getelementptr i8, ptr %m, i32 {offset}"
        access = f"ptr %at, align {offset & -offset or 8}"
        load = f"%v = load volatile i{width}, {access}\n%r = sext i{width} %v to i{width + 9}"
        return f"{place}\nstore volatile i{width} {self.integer(width)}, {access}\n{load}", width + 9

    def vector(self):
        lanes, width = self.rng.choice([1, 2, 3, 4, 8]), self.rng.choice([1, 3, 8, 16, 32, 64])
        whole, t = lanes * width, f"<{lanes} x i{width}>"
        mask = ", ".join(f"i32 {self.rng.randrange(2 * lanes)}" for _ in range(lanes))
        lines = [f"%{name} = bitcast i{whole} {self.integer(whole)} to {t}" for name in "ab"]
        lines.append(f"%s = shufflevector {t} %a, {t} %b, <{lanes} x i32> <{mask}>")
        lines.append(f"%e = extractelement {t} %b, i32 {self.integer(32, self.rng.randrange(lanes))}")
        lines.append(f"%i = insertelement {t} %a, i{width} %e, i32 {self.integer(32, self.rng.randrange(lanes))}")
        lines.append(f"%v = {self.rng.choice(INSTRUCTIONS[:6])} {t} %s, %i\n%r = bitcast {t} %v to i{whole}")
        return "\n".join(lines), whole

    @staticmethod
    def bits_of(line, type):
        width = FLOATS[type]
        cleaned = f"%n = fcmp uno {type} %f, %f\n%b = bitcast {type} %f to i{width}"
        return f"{line}\n{cleaned}\n%r = select i1 %n, i{width} 0, i{width} %b", width

    def real(self):
        t = self.rng.choice(list(FLOATS))
        a, b, suffix = self.floating(t), self.floating(t), f"f{FLOATS[t]}"
        op = self.rng.choice("fadd fsub fmul fdiv fcmp fcmp class copysign minimum maximum fabs floor sqrt".split())
        if op == "fcmp":
            return f"%r = fcmp {self.rng.choice(FLOAT_PREDICATES)} {t} {a}, {b}", 1
        if op == "class":
            return f"%r = call i1 @llvm.is.fpclass.{suffix}({t} {a}, i32 {self.rng.getrandbits(10)})", 1
        if op in ("fadd", "fsub", "fmul", "fdiv"):
            return self.bits_of(f"%f = {op} {t} {a}, {b}", t)
        operands = f"{t} {a}" if op in ("fabs", "floor", "sqrt") else f"{t} {a}, {t} {b}"
        return self.bits_of(f"%f = call {t} @llvm.{op}.{suffix}({operands})", t)

    def convert(self):
        t, width = self.rng.choice(["float", "double"]), self.rng.choice([w for w in WIDTHS if w <= 128])
        op = self.rng.choice(["sitofp", "uitofp", "fptosi", "fptoui", "fptosi.sat", "fptoui.sat", "fptrunc"])
        if op == "fptrunc":
            return self.bits_of(f"%f = fptrunc {t} {self.floating(t)} to half", "half")
        if op.endswith("fp"):
            return self.bits_of(f"%f = {op} i{width} {self.integer(width)} to {t}", t)
        if op.endswith("sat"):
            return f"%r = call i{width} @llvm.{op}.i{width}.f{FLOATS[t]}({t} {self.floating(t)})", width
        value = self.rng.uniform(-0.99 if op == "fptosi" else 0, 0.99) * 2.0 ** self.rng.randrange(width)
        return f"%r = {op} {t} {self.floating(t, value)} to i{width}", width


def module(cases):
    functions, calls = [], []
    for i, case in enumerate(cases):
        words, t = case.width // 32 + 1, f"i{case.width}"
        functions.append(f"define {t} @f{i}({', '.join(case.parameters)}) noinline {{\n{case.body}\nret {t} %r\n}}")
        calls.append(f"%r{i} = call {t} @f{i}({', '.join(case.arguments)})\n%w{i} = zext {t} %r{i} to i{32 * words}")
        calls.append(f"store i{32 * words} %w{i}, ptr %out\ncall void @show(ptr %out, i32 {words})")
    main = ["define i32 @main() {", "%out = alloca [20 x i32], align 16", *calls, "ret i32 0", "}"]
    return "\n".join([PRINT, *functions, *main, ""])


def check(compiler, seed, folder):
    rng = random.Random(seed)
    cases = [Case(rng) for _ in range(400)]
    (folder / "cases.ll").write_text(module(cases))
    run("llvm-as-22", folder / "cases.ll", "-o", folder / "cases.bc")
    expected = run("lli-22", folder / "cases.bc").splitlines()
    for machine, flags in MACHINES:
        target = [f"-mtriple={machine.triple}", "-relocation-model=pic", "-filetype=obj", *verify_flags(compiler)]
        run(*BOUNDED, compiler, *target, *flags, folder / "cases.bc", "-o", folder / "cases.o")
        machine.adapt(folder / "cases.o")
        run(GCC, folder / "cases.o", "-lm", "-o", folder / "cases")
        printed = run(*QEMU, "-cpu", "cortex-a15", folder / "cases").splitlines()
        for case, right, ours in zip(cases, expected, printed, strict=True):
            passes_floats = "llvm.floor" in case.body or "llvm.sqrt" in case.body
            if right != ours and not (machine is THUMB1 and passes_floats):
                raise Failure(f"{machine.triple} {flags}: {case.body}\nof {case.arguments}\ngives {ours}, not {right}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=100 if FULL else 6)
    arguments = parser.parse_args()
    seeds = {f"seed-{seed}": seed for seed in range(arguments.seeds)}
    check_all(lambda seed, folder: check(arguments.cc, seed, folder), seeds, arguments.keep)


if __name__ == "__main__":
    main()
