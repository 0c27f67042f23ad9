"""Launches for the modules of the `kernels` suites, on seeded data. Their right answers are those of llc's code."""

from __future__ import annotations

import hashlib
import random
import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Argument:
    kind: str
    format: str  # a letter of the struct module
    items: Sequence[float]
    undefined: range = range(0)  # the elements that the kernel may leave anything in

    def json(self) -> dict:
        if self.kind == "local":
            return {"local": self.items[0]}
        return {self.kind: struct.pack(f"<{len(self.items)}{self.format}", *self.items).hex()}


Arguments = list[Argument | int | float]  # a bare number is a 32-bit value


@dataclass(frozen=True)
class Launch:
    kernel: str
    grid: Sequence[int]
    group: Sequence[int]
    arguments: Arguments

    def typed_arguments(self) -> list[Argument]:
        return [a if isinstance(a, Argument) else value("i" if isinstance(a, int) else "f", a) for a in self.arguments]

    def json(self) -> dict:
        return {
            "kernel": self.kernel,
            "global_size": [*self.grid, 1, 1][:3],
            "local_size": [*self.group, 1, 1][:3],
            "args": [argument.json() for argument in self.typed_arguments()],
        }


def value(format: str, *items: float) -> Argument:
    return Argument("value", format, items)


def buffer(format: str, *items: float) -> Argument:
    return Argument("buffer", format, items)


def local(size: int) -> Argument:
    return Argument("local", "B", [size])


def noise(format: str, count: int, seed: int = 0) -> Argument:
    """Eighths up to one, so that most sums of products are exact in any order."""
    chance = random.Random(count + seed)
    items = [chance.randint(1, 8) for _ in range(count)]
    return buffer(format, *(item / 8 if format in "efd" else item for item in items))


# CLBlast


def gemm(format: str) -> list[Launch]:
    scalar = "d" if format == "d" else "f"
    matrices = [noise(format, 64 * size, seed) for seed, size in enumerate((32, 32, 64))]
    return [Launch("Xgemm", [8, 8], [8, 8], [64, 64, 32, value(scalar, 0.5), value(scalar, 2), *matrices, 0, 0])]


def gemv(kernel: str, items: int, size: int, rotated: int) -> Launch:
    a, x, y = noise("f", 2 * size * size), noise("f", 2 * size), noise("f", 2 * size, 1)
    factors = value("f", 0.5, 1), value("f", 2, -1)
    return Launch(kernel, [items], [64], [size, size, *factors, rotated, a, 0, size, x, 0, 1, y, 0, 1, 0, 0, 0, 0])


def invert() -> list[Launch]:
    def parts(size: int, side: str) -> list[Launch]:
        shape = [size // 4, size // 4], [size // 4, 4]
        blocks: Arguments = [noise("f", 128 * 128, 1), size, 1, 128]
        return [
            Launch(f"TripleMatMul{size}Part1{side}", *shape, [128, noise("f", 128 * 128), 0, 128, *blocks]),
            Launch(f"TripleMatMul{size}Part2{side}", *shape, [128, *blocks]),
        ]

    diagonal: Arguments = [32, noise("f", 32 * 32), 0, 32, noise("f", 128 * 128), 128, 1, 0]
    return [Launch("InvertDiagonalBlock", [32], [16], diagonal), *parts(16, "Lower"), *parts(32, "Upper")]


def axpy() -> list[Launch]:
    alpha, x, y = value("d", 0.5, 2), noise("d", 2048), noise("d", 2048, 1)
    offsets = buffer("i", 0, 512)
    return [
        Launch("Xaxpy", [128], [64], [500, alpha, x, 1, 2, y, 3, 1]),
        Launch("XaxpyFastest", [64], [64], [1024, alpha, x, y]),
        Launch("XaxpyBatched", [64, 2], [64], [300, noise("d", 4), x, offsets, 1, y, offsets, 1]),
    ]


def im2col(kernel: str) -> Launch:
    geometry = [12, 12, 2, 12, 12, 3, 3, 1, 1, 1, 1, 1, 1]
    return Launch(kernel, [16, 24], [8, 8], [*geometry, noise("f", 2 * 144), 0, noise("f", 18 * 144), 0])


# darktable, on a square image

SIDE = 32
GRID, GROUP = [SIDE, SIDE], [16, 8]


def image(channels: int = 4, seed: int = 0) -> Argument:
    return noise("f", channels * SIDE * SIDE, seed)


def blur(kernel: str) -> Launch:
    return Launch(kernel, [16, 8], GROUP, [image(1), image(1, 1), 1, 16, 128, 16, 8, 8])


def markesteijn() -> list[Launch]:
    size = [SIDE, SIDE, 6]
    layout = buffer("B", *map(int, "110112112110201021112110110112021201"))
    neighbours = buffer("b", *(step % 3 - 1 for step in range(3 * 3 * 8 * 2)))
    pattern: Arguments = [0, 0, value("b", 0, 0), layout, neighbours]
    planes = [image(4, seed) for seed in range(4)]
    counts = [noise("B", SIDE * SIDE, seed) for seed in range(2)]
    kernels: dict[str, Arguments] = {
        "green_minmax": [image(), image(2), *size, *pattern, local(4096)],
        "interpolate_green": [*planes, image(2), *size, *pattern, local(16384)],
        "recalculate_green": [*planes, image(2), *size, *pattern],
        "convert_yuv": [image(), image(4, 1), *size],
        "differentiate": [image(), image(1), *size, 1, local(8192)],
        "homo_sum": [*counts, *size, local(1024)],
    }
    return [Launch(f"markesteijn_{name}", GRID, GROUP, arguments) for name, arguments in kernels.items()]


def denoise() -> list[Launch]:
    images: Arguments = [image(1), image(1, 1), SIDE, SIDE, value("i", 1, 1), 2]
    return [
        Launch("denoiseprofile_horiz", GRID, [SIDE, 1], [*images, local(256)]),
        Launch("denoiseprofile_vert", GRID, [1, SIDE], [*images, 0.5, local(256), 0.1, image(1, 2)]),
        Launch("denoiseprofile_reduce_second", [64], [64], [image(), noise("f", 4), 1000, local(1024)]),
    ]


def gaussian() -> list[Launch]:
    weights = [0.25, 0.125, 0.25, 0.125, -0.5, 0.125, 0.5, 0.25]
    limits = [value("f", *[9] * 4), value("f", *[-9] * 4)]
    return [
        Launch("gaussian_transpose_4c", GRID, [8, 8], [image(), image(4, 1), SIDE, SIDE, 8, local(16 * 8 * 9)]),
        Launch("gaussian_column_4c", [SIDE], [SIDE], [image(), image(4, 1), SIDE, SIDE, *weights, *limits]),
        Launch("gaussian_column_1c", [SIDE], [SIDE], [image(1), image(1, 1), SIDE, SIDE, *weights, 9.0, -9.0]),
    ]


def retouch() -> list[Launch]:
    colours = replace(image(), undefined=range(3, 4 * SIDE**2, 4))
    region = buffer("i", 0, 0, SIDE, SIDE, 0)
    return [
        Launch("retouch_fill", GRID, GROUP, [image(), region, image(1), region, 0.5, 0.25, 0.5, 0.75]),
        Launch("retouch_copy_mask_to_alpha", GRID, GROUP, [image(), region, image(1), region, 0.5]),
        Launch("retouch_image_lab2rgb", GRID, GROUP, [colours, SIDE, SIDE]),
    ]


# hashcat. A kernel writes something only if it finds a digest, so most are given that of one of their candidates.

CANDIDATES, ROUNDS = 64, 4
PLANTED = b"word0037"


def word_list(words: Sequence[bytes], padding: bytes = b"", bit_count_at: int | None = None) -> Argument:
    """Each is 64 words of text, and its length."""
    items: list[int] = []
    for word in words:
        entry = [*struct.unpack("<64I", (word + padding).ljust(256, b"\0")), len(word)]
        if bit_count_at:
            entry[bit_count_at] = 8 * len(word)
        items += entry
    return buffer("I", *items)


def crack(
    kernel: str, digest: Sequence[int] = (0, 0, 0, 0), ending: bytes = b"", mask: bool = False, count: int = CANDIDATES
) -> list[Launch]:
    """A candidate is a word and one of some suffixes or, in a mask attack, a word with one of some beginnings."""
    stems = [b"word%04d" % number for number in range(count)]
    words = word_list([b"\0" * 4 + stem[4:] for stem in stems], ending, 14) if mask else word_list(stems)
    suffixes = word_list([b"!" * number for number in range(ROUNDS)], ending)
    beginnings = buffer("I", *struct.unpack("<4I", b"passcodeworddeed"))
    unused, bitmap = buffer("I", 0), buffer("i", -1)
    salt = buffer("I", *range(1, 129), 16, 0, 1, *[0] * 11)
    parameters = buffer("I", 0, 5, 13, 0, 0, 1, ROUNDS, 1, 0, 10001, 0, 0, 0, 0, count, 0)
    states = buffer("I", *[0] * (1060 * count if kernel.endswith("_init") else 1))
    found, wanted = buffer("I", *[0] * 8), buffer("I", *(part % 2**32 for part in digest))
    arguments = [words, unused, suffixes, beginnings, states, unused, *[bitmap] * 8, found, wanted, unused, salt]
    return [Launch(kernel, [count], [count], [*arguments, noise("I", 64), *[unused] * 5, parameters])]


def md5() -> list[int]:
    start = 0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476
    state = struct.unpack("<4I", hashlib.md5(PLANTED).digest())
    return [state[i] - start[i] for i in (0, 3, 2, 1)]


def sha256() -> list[int]:
    state = struct.unpack(">8I", hashlib.sha256(PLANTED + b"!!").digest())
    return [state[i] - start for i, start in ((3, 0xA54FF53A), (7, 0x5BE0CD19), (2, 0x3C6EF372), (6, 0x1F83D9AB))]


def blake2b() -> list[int]:
    state = struct.unpack("<16I", hashlib.blake2b(PLANTED + b"!!").digest())
    return [state[i] for i in (1, 0, 3, 2)]


def by_module() -> dict[str, list[Launch]]:
    return {
        "clblast-sgemm": gemm("f"),
        "clblast-dgemm": gemm("d"),
        "clblast-hgemm": gemm("e"),
        "clblast-cgemv": [gemv("Xgemv", 64, 100, 0), gemv("XgemvFast", 64, 256, 0), gemv("XgemvFastRot", 64, 64, 1)],
        "clblast-sinvert": invert(),
        "clblast-zaxpy": axpy(),
        "clblast-dnrm2": [
            Launch("Xnrm2", [128], [64], [1000, noise("d", 1000), 0, 1, noise("d", 2)]),
            Launch("Xnrm2Epilogue", [64], [64], [noise("d", 128), noise("d", 1), 0]),
        ],
        "clblast-sim2col": [im2col("Xim2colKernelFlip"), im2col("Xim2colKernelNormal")],
        "darktable-bilateral": [blur("blur_line"), blur("blur_line_z")],
        "darktable-demosaic_markesteijn": markesteijn(),
        "darktable-denoiseprofile": denoise(),
        "darktable-gaussian": gaussian(),
        "darktable-retouch": retouch(),
        "hashcat-m00000_a3-optimized": crack("m00000_m04", md5(), b"\x80", mask=True),
        "hashcat-m00600_a1-optimized": crack("m00600_m04", blake2b()),
        "hashcat-m00900_a1-pure": crack("m00900_mxx"),
        "hashcat-m01400_a1-optimized": crack("m01400_m04", sha256(), b"\x80"),
        "hashcat-m03200-pure": crack("m03200_init", count=8),
        "hashcat-m06900_a1-optimized": crack("m06900_m04"),
        "hashcat-m14000_a1-pure": crack("m14000_mxx"),
        "hashcat-m15400_a1-optimized": crack("m15400_m04"),
        "hashcat-m17400_a3-optimized": crack("m17400_m04", mask=True),
    }
