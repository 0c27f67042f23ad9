"""Read piglit's OpenCL program tests: a header of launches and expected values, then the source."""

from __future__ import annotations

import math
import re
import struct
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from .core import present

FORMATS = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "half": "e",
    "float": "f",
    "double": "d",
}
# Per floating format: the significand's bits, and the exponent of the smallest subnormal.
FLOATS = {"e": (11, -24), "f": (24, -149), "d": (53, -1074)}
ARGUMENT = re.compile(
    r"(?P<index>\d+) (?P<buffer>buffer )?(?P<type>[a-z]+)(?P<lanes>\d*)(?:\[(?P<length>\d+)\])? "
    r"(?:repeat )?(?P<values>.*?)(?: tolerance (?P<tolerance>\S+)(?P<ulp> ulp)?)?"
)
UNWRITTEN = "cd"  # fills buffers that are only outputs, so that a missing store shows
MAX_GROUP = 256  # clang's default limit on the work-items of a group

Section = list[tuple[str, str]]


@dataclass(frozen=True)
class Expected:
    """What one buffer must hold after a launch. `format` is a letter of the struct module."""

    argument: int
    format: str
    lanes: int
    data: str
    tolerance: float
    in_ulps: bool

    def accepts(self, got: float, want: float) -> bool:
        if got == want or (math.isnan(got) and math.isnan(want)):
            return True
        if not self.in_ulps:
            return abs(got - want) <= self.tolerance
        bits, smallest = FLOATS[self.format]
        if self.tolerance >= 2**bits:  # piglit's way to say "any value"
            return True
        exponent = max(math.frexp(want)[1] - bits, smallest) if want else smallest
        return abs(got - want) <= math.ldexp(self.tolerance, exponent)

    def mismatch(self, data: str) -> str | None:
        got, want = bytes.fromhex(data), bytes.fromhex(self.data)
        if len(got) != len(want):
            return f"argument {self.argument} has {len(got)} bytes, not {len(want)}"
        pairs = zip(*(struct.iter_unpack("<" + self.format, side) for side in (got, want)))
        for i, ((ours,), (theirs,)) in enumerate(pairs):
            padding = self.lanes == 3 and i % 4 == 3
            if not padding and not self.accepts(ours, theirs):
                return f"argument {self.argument}, element {i} is {ours}, not {theirs}"
        return None


@dataclass(frozen=True)
class Test:
    launch: dict
    expected: list[Expected]


@dataclass(frozen=True)
class Program:
    """`tests` is keyed by position in the file, and lacks those that a launch file cannot express."""

    source: str
    options: list[str]
    tests: dict[int, Test]


def sections(header: str) -> list[Section]:
    """The [config] section, then each [test], as lists of keys and values."""
    text = re.sub(r"\\[ \t]*\n", " ", re.sub(r"#.*", "", header))
    parts = re.split(r"^\s*\[(?:config|test)\]", text, flags=re.M)[1:]
    return [
        [(key, " ".join(value.split())) for key, value in re.findall(r"^\s*(\w+)\s*:(.*)", part, re.M)]
        for part in parts
    ]


def encode(word: str, format: str) -> bytes:
    size = struct.calcsize(format)
    if format not in FLOATS:
        return (int(word, 0) % 256**size).to_bytes(size, "little")
    value = float.fromhex(word) if "x" in word.lower() else float(word)
    try:
        return struct.pack("<" + format, value)
    except OverflowError:
        return struct.pack("<" + format, value * math.inf)


def contents(argument: re.Match) -> str:
    """An argument's bytes in hex. Short lists of values repeat, and vectors of three take the room of four."""
    format, lanes = FORMATS[argument["type"]], int(argument["lanes"] or 1)
    values = cycle([encode(word, format) for word in argument["values"].replace("NULL", "0").split()])
    padding = bytes(struct.calcsize(format) if lanes == 3 else 0)
    return b"".join(b"".join(islice(values, lanes)) + padding for _ in range(int(argument["length"] or 1))).hex()


def group_size(grid: list[int]) -> list[int]:
    """A work-group size for a test that leaves the choice open."""
    group: list[int] = []
    for extent in grid:
        group.append(max(n for n in range(1, MAX_GROUP // math.prod(group) + 1) if extent % n == 0))
    return group


def convert(section: Section) -> Test | None:
    settings = dict(section)
    dimensions = int(settings.get("dimensions", 1))

    def extents(text: str) -> list[int]:
        return [int(word) for word in text.split()[:dimensions]] + [1] * (3 - dimensions)

    grid = extents(settings.get("global_size", "1"))
    group = extents(settings["local_size"]) if "local_size" in settings else group_size(grid)
    if "global_offset" in settings or math.prod(group) > MAX_GROUP:
        return None
    arguments: dict[int, dict] = {}
    expected = []
    for key, value in section:
        if key not in ("arg_in", "arg_out"):
            continue
        found = present(ARGUMENT.fullmatch(value))
        index, data = int(found["index"]), contents(found)
        if key == "arg_out":
            arguments.setdefault(index, {"buffer": UNWRITTEN * (len(data) // 2)})
            expected.append(
                Expected(
                    index,
                    FORMATS[found["type"]],
                    int(found["lanes"] or 1),
                    data,
                    float(found["tolerance"] or 0),
                    bool(found["ulp"]),
                )
            )
        elif found["values"] == "NULL":
            arguments[index] = {"local": len(data) // 2}
        else:
            arguments[index] = {"buffer" if found["buffer"] else "value": data}
    args = [arguments[index] for index in range(len(arguments))]
    return Test({"kernel": settings["kernel_name"], "global_size": grid, "local_size": group, "args": args}, expected)


def read(path: Path) -> Program | None:
    """A `.cl` or `.program_test` file, or None if it needs images or one particular device."""
    text = path.read_text()
    header = text if path.suffix == ".program_test" else present(re.search(r"/\*!(.*?)!\*/", text, re.S))[1]
    config, *tests = sections(header)
    settings = dict(config)
    if "need_image_support" in settings or "device_regex" in settings:
        return None
    if "program_source_file" in settings:
        text = path.with_name(settings["program_source_file"]).read_text()
    standard = "-cl-std=CL2.0" if settings.get("clc_version_min") == "20" else "-cl-std=CL1.2"
    converted = {i: test for i, section in enumerate(tests) if (test := convert(config + section))}
    return Program(
        text, [standard, "-Wno-incompatible-pointer-types", *settings.get("build_options", "").split()], converted
    )
