"""Random GPU kernels whose lanes take different paths. The same source, built for the host, gives the answers.

They mix uniform and per-lane conditions in nested loops, switches, early exits and irreducible jumps, and pass
pointers into private arrays through calls. A group has 96 work-items, so it spans waves and leaves one partly empty.
"""

from __future__ import annotations

import random
import struct
import tempfile

from .amdgpu import Launched, Source, for_each_processor
from .core import CLANG, must, parallel
from .piglit import UNWRITTEN, Expected, Test

GROUP, GRID, TABLE = 96, 192, 64
HELPERS = 3

KERNEL = f"""
kernel void run(global uint *out, global const uint *table, uint u) {{
  local uint shared[{GROUP}];
  uint lane = get_local_id(0);
  shared[lane] = first(table, u, get_global_id(0));
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = second(table, u, shared[(lane * 37 + 5) % {GROUP}]);
}}
"""

HOST_PROLOGUE = (
    "#include <stdio.h>\n#include <stdlib.h>\n#define global\ntypedef unsigned uint;\ntypedef unsigned long ulong;\n"
)
HOST_MAIN = f"""
int main(int count, char **words) {{
  uint u = strtoul(words[1], 0, 0), table[{TABLE}];
  for (int i = 0; i < {TABLE}; i++) table[i] = strtoul(words[2 + i], 0, 0);
  for (uint id = 0; id < {GRID}; id++)
    printf("%u\\n", second(table, u, first(table, u, id / {GROUP} * {GROUP} + (id % {GROUP} * 37 + 5) % {GROUP})));
}}
"""


class Writer:
    """Writes one function. `u` and the loop counters are uniform, and `x` differs between lanes."""

    def __init__(self, chance: random.Random, callees: int) -> None:
        self.chance, self.callees, self.serial = chance, callees, 0
        self.variables = [f"v{i}" for i in range(chance.choice([4, 8, 40]))]
        self.cells = chance.choice([8, 72])  # The larger array is too big to live in registers.

    def value(self, names: list[str], depth: int = 2) -> str:
        if not depth:
            return self.chance.choice([*names, f"{self.chance.getrandbits(self.chance.choice([5, 32]))}u"])
        a, b = self.value(names, depth - 1), self.value(names, self.chance.randrange(depth))
        return self.chance.choice(
            [
                f"({a} + {b})",
                f"({a} - {b})",
                f"({a} ^ {b})",
                f"({a} * ({b} | 1))",
                f"({a} >> ({b} & 7))",
                f"table[{a} % {TABLE}]",
                f"({a} < {b} ? {b} : ~{a})",
                f"({a} / ({b} % 1000 + 1))",
                f"(uint)((ulong){a} * ({b} | 0x80000001u) >> 29)",
            ]
        )

    def any_value(self, uniform: list[str]) -> str:
        return self.value(uniform if self.chance.random() < 0.35 else [*uniform, *self.variables])

    def condition(self, uniform: list[str]) -> str:
        return f"({self.any_value(uniform)} * 2654435761u >> 29) < {self.chance.randint(1, 6)}"

    def block(self, uniform: list[str], depth: int, in_loop: bool) -> str:
        return (
            "{\n" + "\n".join(self.statement(uniform, depth, in_loop) for _ in range(self.chance.randint(1, 3))) + "\n}"
        )

    def statement(self, uniform: list[str], depth: int, in_loop: bool) -> str:
        self.serial += 1
        n, v = self.serial, self.chance.choice(self.variables)
        value, other, test = self.any_value(uniform), self.any_value(uniform), self.condition(uniform)

        def inner(*counters: str) -> str:
            return self.block([*uniform, *counters], depth - 1, in_loop or bool(counters))

        kinds = ["assign", "assign", "store", "load"] + ["call"] * bool(self.callees) + ["leave", "leave"] * in_loop
        match self.chance.choice(kinds + ["if", "if", "else", "loop", "loop", "switch", "goto"] * (2 * depth)):
            case "assign":
                return f"{v} = {v} * 5 + {value};"
            case "store":
                return f"memory[{other} % {self.cells}] += {value};"
            case "load":
                return f"{v} ^= memory[{value} % {self.cells}];"
            case "call":
                return (
                    f"{{ uint r = helper{self.chance.randrange(self.callees)}(table, u, {value}, memory); {v} += r; }}"
                )
            case "leave":
                return f"if ({test}) {self.chance.choice(['break', 'break', 'continue', 'continue', 'goto done'])};"
            case "if":
                return f"if ({test}) {inner()}"
            case "else":
                return f"if ({test}) {inner()} else {inner()}"
            case "loop":  # The counter is uniform inside the loop, but lanes leave it at different times.
                header = f"for (uint n{n} = {value} % 4; i{n} <= n{n}; i{n}++)"
                return f"{{ uint i{n} = 0; {header} {inner(f'i{n}')} {v} += i{n}; }}"
            case "switch":
                return (
                    f"switch ({value} % 7) {{ case 0: {inner()} case 1: case 5: {inner()} break; case 3: {inner()} }}"
                )
            case _:
                return (
                    f"{{ uint fuel{n} = {value} % 3; if ({test}) goto middle{n}; top{n}: {inner()} "
                    f"middle{n}: {inner()} if (fuel{n}--) goto top{n}; }}"
                )

    def function(self, head: str, depth: int, has_caller_memory: bool) -> str:
        starts = "".join(
            f"uint {v} = x * {2 * i + 1} + table[(x + {i}) % {TABLE}];\n" for i, v in enumerate(self.variables)
        )
        body = "\n".join(self.statement(["u"], depth, False) for _ in range(3))
        share = "above[x % 8] += memory[v0 % 8] + above[v1 % 8];\n" if has_caller_memory else ""
        digest = "".join(f"x = x * 31 + {v};\n" for v in [*self.variables, *(f"memory[{i}]" for i in range(8))])
        memory = f"uint memory[{self.cells}] = {{x, u, 2, 3, 4, 5, 6, 7}};"
        return f"{head} {{\n{memory}\n{starts}{body}\ndone:\n{share}{digest}return x;\n}}\n"


def program(chance: random.Random) -> str:
    arguments = "global const uint *table, uint u, uint x"
    helpers = [
        Writer(chance, i).function(
            f"static __attribute__((noinline)) uint helper{i}({arguments}, uint *above)", 1, True
        )
        for i in range(HELPERS)
    ]
    phases = [
        Writer(chance, chance.choice([0, HELPERS])).function(f"static uint {name}({arguments})", 3, False)
        for name in ("first", "second")
    ]
    return "".join(helpers + phases)


def words(values: list[int]) -> str:
    return struct.pack(f"<{len(values)}I", *values).hex()


class Divergence(Launched):
    def __init__(self, name: str, about: str, processor: str, seeds: range) -> None:
        super().__init__(name, about, processor)
        self.seeds = seeds

    def prepare(self) -> None:
        self.emit(parallel(self.case, self.seeds))

    def case(self, seed: int) -> Source:
        chance, name = random.Random(seed), f"random-{seed}"
        text = program(chance)
        with tempfile.TemporaryDirectory() as scratch:
            must([CLANG, "-w", "-x", "c", "-", "-o", f"{scratch}/host"], input=HOST_PROLOGUE + text + HOST_MAIN)
            for number in range(2):
                u, *table = (chance.getrandbits(32) for _ in range(1 + TABLE))
                answers = [int(word) for word in must([f"{scratch}/host", u, *table]).split()]
                args = [{"buffer": UNWRITTEN * 4 * GRID}, {"buffer": words(table)}, {"value": words([u])}]
                launch = {"kernel": "run", "global_size": [GRID, 1, 1], "local_size": [GROUP, 1, 1], "args": args}
                self.record(name, number, Test(launch, [Expected(0, "I", 1, words(answers), 0, False)]))
        return Source(name, text + KERNEL, ["-cl-std=CL1.2"])


SUITES = for_each_processor(
    Divergence, "{}-divergence", "random kernels with divergent control flow, calls and barriers, executed", range(60)
)
