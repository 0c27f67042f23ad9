#!/usr/bin/env python3
"""Checks chains of operations on vectors of many shapes, with NEON. LLVM's JIT on the host is the oracle.

Each case is a function that takes vectors and returns one. llc compiles the callers, so the two must also agree on how
vectors are passed. Floats are small whole numbers and halves, as NEON flushes denormals and has its own NaN.
"""

import random
from dataclasses import dataclass

from operations import FLOAT_PREDICATES, PREDICATES, PRINT
from toolchain import BOUNDED, FULL, GCC, QEMU, Failure, argument_parser, check_all, run, verify_flags

FEATURES = "-mattr=+neon"
MACHINES = [
    ("armv7a-linux-gnueabihf", "-O2", FEATURES),
    ("thumbv7a-linux-gnueabihf", "-O0", FEATURES + ",+strict-align"),
    ("thumbv7a-linux-gnueabi", "-O2", FEATURES),
    ("armv8a-linux-gnueabihf", "-O2", FEATURES),
]
BITS = {"i1": 1, "i8": 8, "i16": 16, "i24": 24, "i32": 32, "i64": 64, "float": 32, "double": 64}
LANES = [1, 2, 2, 3, 4, 4, 4, 8, 8, 8, 16, 16, 32]
ELEMENTS = ["i1", "i24", "double"] + ["i64"] * 2 + ["i8", "i16", "i32", "float"] * 4


@dataclass(frozen=True)
class Shape:
    lanes: int
    element: str

    def __str__(self):
        return f"<{self.lanes} x {self.element}>"

    @property
    def width(self):
        return BITS[self.element]

    @property
    def is_float(self):
        return self.element[0] != "i"

    def of(self, element):
        return Shape(self.lanes, element)


class Case:
    """A function. Each step takes the last value, with its shape, and gives the next."""

    def __init__(self, rng):
        self.rng, self.parameters, self.arguments, self.lines, self.block = rng, [], [], [], "entry"
        if rng.random() < 0.3:
            self.parameter("i32", "7")
        shape = self.any_shape()
        value = self.parameter(shape, self.constant(shape))
        steps = [self.binary, self.shuffle, self.resize, self.choose] * 3
        steps += [self.unary, self.shift, self.move_lane, self.cast, self.memory, self.reduce, self.loop, self.widening]
        for _ in range(rng.randint(1, 4)):
            value, shape = rng.choice(steps)(value, shape)
        if shape.is_float:  # Which zero a chain gives does not depend on the target, but which NaN does.
            ordered = self.emit(f"fcmp ord {shape} {value}, {value}")
            value = self.emit(f"select {shape.of('i1')} {ordered}, {shape} {value}, {shape} zeroinitializer")
        self.shape, self.body = shape, "\n".join([*self.lines, f"ret {shape} {value}"])

    def any_shape(self):
        while (shape := Shape(self.rng.choice(LANES), self.rng.choice(ELEMENTS))).lanes * shape.width > 512:
            pass
        return shape

    def emit(self, text):
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return self.lines[-1].split()[0]

    def call(self, name, result, shape, *values, more=""):
        return self.emit(f"call {result} @llvm.{name}({', '.join(f'{shape} {value}' for value in values)}{more})")

    def scalar(self, shape):
        rng, width = self.rng, shape.width
        if shape.is_float:
            return str(rng.choice([-1, 1]) * rng.randint(1, 40) / 2)
        edges = [0, 1, -1, 1 << width - 1, (1 << width - 1) - 1, 0xFF << 8 * rng.randrange(4), rng.randrange(-9, 9)]
        return str((rng.choice(edges) if rng.random() < 0.5 else rng.getrandbits(width)) % (1 << width))

    def constant(self, shape, draw=None):
        period = self.rng.choice([1, 1, 2, shape.lanes, shape.lanes])
        lanes = [draw() if draw else self.scalar(shape) for _ in range(period)]
        return "<" + ", ".join(f"{shape.element} {lanes[i % period]}" for i in range(shape.lanes)) + ">"

    def parameter(self, type, text):
        self.parameters.append(f"{type} %p{len(self.parameters)}")
        self.arguments.append(f"{type} {text}")
        return self.parameters[-1].split()[-1]

    def operand(self, shape, draw=None):
        text = "zeroinitializer" if self.rng.random() < 0.1 and not draw else self.constant(shape, draw)
        return text if self.rng.random() < 0.4 else self.parameter(shape, text)

    def binary(self, value, shape):
        other = self.operand(shape)
        instructions, intrinsics = "add sub mul and or xor", "smin smax umin umax uadd.sat sadd.sat usub.sat ssub.sat"
        if shape.is_float:
            instructions, intrinsics = "fadd fsub fmul", "minimum maximum fmuladd"
        if self.rng.random() < 0.6 or shape.width == 1:
            a, b = self.rng.sample([value, other], 2)
            return self.emit(f"{self.rng.choice(instructions.split())} {shape} {a}, {b}"), shape
        name = self.rng.choice(intrinsics.split())
        return self.call(name, shape, shape, value, other, *[value] * (name == "fmuladd")), shape

    def unary(self, value, shape):
        if shape.is_float:
            name = self.rng.choice(["fneg", "fabs", "copysign", "fdiv"])
            if name in ("fneg", "fdiv"):
                divisor = f", splat ({shape.element} 4.0)" if name == "fdiv" else ""
                return self.emit(f"{name} {shape} {value}{divisor}"), shape
            return self.call(name, shape, shape, value, *[self.operand(shape)] * (name == "copysign")), shape
        name = self.rng.choice(["abs", "ctlz", "cttz", "ctpop", "bitreverse"] + ["bswap"] * (shape.width % 16 == 0))
        return self.call(name, shape, shape, value, more=", i1 0" * (name in ("abs", "ctlz", "cttz"))), shape

    def shift(self, value, shape):
        if shape.is_float or shape.width == 1:
            return self.binary(value, shape)
        name = self.rng.choice(["shl", "lshr", "ashr"] * 2 + ["fshl", "fshr", "udiv"])
        amount = self.operand(shape, lambda: self.rng.randrange(name == "udiv", shape.width))
        if name.startswith("f"):
            return self.call(name, shape, shape, value, self.operand(shape), amount), shape
        return self.emit(f"{name} {shape} {value}, {amount}"), shape

    def shuffle(self, value, shape):
        rng, n = self.rng, shape.lanes
        count = rng.choice([n, n, n, max(n // 2, 1), min(2 * n, 32), rng.choice(LANES)])
        k, group = rng.randrange(2 * n), 2 ** rng.randint(1, 4)
        rule = rng.choice([
            lambda i: k, lambda i: i, lambda i: i + k, lambda i: i ^ group - 1, lambda i: 2 * i + k % 2,
            lambda i: i // 2 + k % 2 * n // 2 + i % 2 * n, lambda i: (i & ~1) + k % 2 + i % 2 * n,
            lambda i: i + rng.randrange(2) * n, lambda i: rng.randrange(2 * n),
        ])
        limit = rng.choice([n, 2 * n, 2 * n])
        mask = ", ".join(f"i32 {rule(i) % limit}" for i in range(count))
        a, b = rng.sample([value, rng.choice([value, self.operand(shape), self.operand(shape)])], 2)
        shuffled = self.emit(f"shufflevector {shape} {a}, {shape} {b}, <{count} x i32> <{mask}>")
        return shuffled, Shape(count, shape.element)

    def resize(self, value, shape):
        rng = self.rng
        result = shape.of(rng.choice([e for e in ELEMENTS if e != shape.element and BITS[e] * shape.lanes <= 1024]))
        if shape.is_float and result.is_float:
            op = "fpext" if result.width > shape.width else "fptrunc"
        elif shape.is_float:
            if rng.random() < 0.5 or result.width == 1:
                return self.call(rng.choice(["fptosi.sat", "fptoui.sat"]), result, shape, value), result
            op, value = "fptosi", self.parameter(shape, self.constant(shape))
        elif result.is_float:
            if shape.width > 16:  # Later products must stay finite and normal.
                value = self.emit(f"ashr {shape} {value}, splat ({shape.element} {shape.width - 12})")
            op = "sitofp" if shape.width > 16 else rng.choice(["sitofp", "uitofp"])
        else:
            op = "trunc" if result.width < shape.width else rng.choice(["zext", "sext"])
        return self.emit(f"{op} {shape} {value} to {result}"), result

    def widening(self, value, shape):
        """The shapes that one instruction covers."""
        if shape.element not in ("i8", "i16", "i32"):
            return self.resize(value, shape)
        rng, wide = self.rng, shape.of(f"i{2 * shape.width}")
        extend = rng.choice(["zext", "sext"])
        a, b = (self.emit(f"{extend} {shape} {each} to {wide}") for each in (value, self.operand(shape)))
        total = self.emit(f"{rng.choice(['add', 'sub', 'mul', 'mul'])} {wide} {a}, {b}")
        if rng.random() < 0.5:
            total = self.emit(f"{rng.choice(['add', 'sub'])} {wide} {self.operand(wide)}, {total}")
        if rng.random() < 0.5:
            return total, wide
        amount = rng.choice([shape.width, rng.randrange(wide.width)])
        shifted = self.emit(f"{rng.choice(['lshr', 'ashr'])} {wide} {total}, splat ({wide.element} {amount})")
        return self.emit(f"trunc {wide} {shifted} to {shape}"), shape

    def test(self, value, shape):
        kind, predicates = ("fcmp", FLOAT_PREDICATES) if shape.is_float else ("icmp", PREDICATES)
        return self.emit(f"{kind} {self.rng.choice(predicates)} {shape} {value}, {self.operand(shape)}")

    def choose(self, value, shape):
        rng, masks = self.rng, shape.of("i1")
        if rng.random() < 0.15:
            condition = self.parameter("i1", rng.randrange(2))
            return self.emit(f"select i1 {condition}, {shape} {value}, {shape} {self.operand(shape)}"), shape
        mask = self.test(value, shape)
        if rng.random() < 0.4:
            other = shape.of(rng.choice(["i8", "i16", "i32"]))
            second = self.test(self.parameter(other, self.constant(other)), other)
            mask = self.emit(f"{rng.choice(['and', 'or', 'xor'])} {masks} {mask}, {second}")
        if rng.random() < 0.3:
            return mask, masks
        result = rng.choice([shape, shape, shape.of(rng.choice(["i8", "i16", "i32"]))])
        first = value if result == shape else self.operand(result)
        return self.emit(f"select {masks} {mask}, {result} {first}, {result} {self.operand(result)}"), result

    def index(self, shape):
        lane = self.rng.randrange(shape.lanes)
        return self.parameter("i32", lane) if self.rng.random() < 0.2 else lane

    def move_lane(self, value, shape):
        lane = self.emit(f"extractelement {shape} {value}, i32 {self.index(shape)}")
        if self.rng.random() < 0.5 and shape.width % 8 == 0:
            place = self.emit("alloca i64")
            self.lines.append(f"store {shape.element} {lane}, ptr {place}")
            lane = self.emit(f"load {shape.element}, ptr {place}")
        if self.rng.random() < 0.5:
            into = f"{shape} {self.operand(shape)}, {shape.element} {lane}, i32 {self.index(shape)}"
            return self.emit(f"insertelement {into}"), shape
        first = self.emit(f"insertelement {shape} poison, {shape.element} {lane}, i32 0")
        return self.emit(f"shufflevector {shape} {first}, {shape} poison, {shape.of('i32')} zeroinitializer"), shape

    def cast(self, value, shape):
        if shape.is_float:
            return self.resize(value, shape)
        total = shape.lanes * shape.width
        options = [Shape(total // BITS[e], e) for e in ("i8", "i16", "i32", "i64") if total % BITS[e] == 0]
        result, source = self.rng.choice([*options, shape]), str(shape)
        if self.rng.random() < 0.3:
            value, source = self.emit(f"bitcast {shape} {value} to i{total}"), f"i{total}"
        return self.emit(f"bitcast {source} {value} to {result}"), result

    def memory(self, value, shape):
        offset = self.rng.choice([0, 1, 2, 4, 8])
        at = self.emit(f"getelementptr i8, ptr {self.emit('alloca [300 x i8], align 16')}, i32 {offset}")
        self.lines.append(f"store {shape} {value}, ptr {at}, align {offset or 16}")
        return self.emit(f"load volatile {shape}, ptr {at}, align {offset or 16}"), shape

    def reduce(self, value, shape):
        names = "fmaximum fminimum" if shape.is_float else "add mul and or xor smin smax umin umax"
        total = self.call(f"vector.reduce.{self.rng.choice(names.split())}", shape.element, shape, value)
        return self.emit(f"insertelement {shape} {value}, {shape.element} {total}, i32 0"), shape

    def loop(self, value, shape):
        """Two vectors change places on each round."""
        other, rounds, name = self.operand(shape), self.parameter("i32", self.rng.randint(1, 3)), f"l{len(self.lines)}"
        self.lines.append(f"""br label %{name}
{name}:
%{name}.a = phi {shape} [{value}, %{self.block}], [%{name}.b, %{name}]
%{name}.b = phi {shape} [{other}, %{self.block}], [%{name}.c, %{name}]
%{name}.i = phi i32 [1, %{self.block}], [%{name}.j, %{name}]
%{name}.c = {'fsub' if shape.is_float else 'sub'} {shape} %{name}.a, %{name}.b
%{name}.j = add i32 %{name}.i, 1
%{name}.more = icmp ult i32 %{name}.i, {rounds}
br i1 %{name}.more, label %{name}, label %{name}.done
{name}.done:""")
        self.block = f"{name}.done"
        return f"%{name}.c", shape


def modules(cases):
    """The functions, their declarations, and the callers. Those show each lane as a word or two."""
    functions, declarations, callers, calls = [], [], [], []
    for i, case in enumerate(cases):
        shape = case.shape
        head = f"{shape} @f{i}({', '.join(case.parameters)})"
        functions.append(f"define {head} noinline {{\nentry:\n{case.body}\n}}")
        declarations.append(f"declare {head}")
        shown = shape.of(f"i{max(shape.width, 32)}")
        callers.append(f"""define void @caller{i}(ptr %out) noinline {{
%r = call {shape} @f{i}({', '.join(case.arguments)})
%w = {'zext' if shape.width < 32 else 'bitcast'} {shape} %r to {shown}
store {shown} %w, ptr %out, align 4
call void @show(ptr %out, i32 {shown.lanes * shown.width // 32})
ret void
}}""")
        calls.append(f"call void @caller{i}(ptr %out)")
    main = ["define i32 @main() {", "%out = alloca [64 x i32]", *calls, "ret i32 0", "}"]
    return "\n".join(functions), "\n".join(declarations), "\n".join([PRINT, *callers, *main, ""])


def check(compiler, seed, folder):
    rng = random.Random(seed)
    cases = [Case(rng) for _ in range(300)]
    functions, declarations, callers = modules(cases)
    for name, text in ("whole", functions + callers), ("cases", functions), ("callers", declarations + callers):
        (folder / f"{name}.ll").write_text(text)
        run("llvm-as-22", folder / f"{name}.ll", "-o", folder / f"{name}.bc")
    expected = run("lli-22", "-O0", folder / "whole.bc").splitlines()
    for triple, level, features in MACHINES:
        flags = [f"-mtriple={triple}", features, "-relocation-model=pic", "-filetype=obj"]
        run("llc-22", "-O1", *flags, folder / "callers.bc", "-o", folder / "callers.o")
        run(*BOUNDED, compiler, level, *flags, *verify_flags(compiler), folder / "cases.bc", "-o", folder / "cases.o")
        # No float passes between this code and the C library, so it does not matter how each would pass one.
        run(GCC, folder / "callers.o", folder / "cases.o", "-Wl,--no-warn-mismatch", "-o", folder / "cases")
        printed = run(*QEMU, "-cpu", "max", folder / "cases").splitlines()
        for case, right, ours in zip(cases, expected, printed, strict=True):
            if right != ours:
                raise Failure(f"{triple} {level}: {case.body}\nof {case.arguments}\ngives {ours},\nnot   {right}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=20 if FULL else 3)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    arguments = parser.parse_args()
    seeds = {f"seed-{seed}": seed for seed in range(arguments.first, arguments.first + arguments.seeds)}
    check_all(lambda seed, folder: check(arguments.cc, seed, folder), seeds, arguments.keep)


if __name__ == "__main__":
    main()
