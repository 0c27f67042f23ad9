#!/usr/bin/env python3
"""Runs functions of ROCm's device libraries that piglit does not reach, and checks their results in Python."""

import math
import random
import struct
import sys
from itertools import accumulate

import gpu
from toolchain import TESTS, Failure, argument_parser, check_all

sys.path.append(str(TESTS.parent / "bench"))
from ys import amdgpu, core  # noqa: E402

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
uint __ockl_wfred_add_u32(uint), __ockl_wfscan_add_u32(uint, bool);
uint __ockl_wfscan_max_u32(uint, bool);
int __ockl_wfred_min_i32(int);
kernel void test(global uint* out, global uint* words, global double* reals) {
  const uint i = get_global_id(0), a = words[i], b = words[i ^ 1], c = words[i ^ 2];
  global uint* own = out + 12 * i;
  *(global double*)own = sin(reals[i]);
  own[2] = __ockl_wfred_add_u32(a);
  own[3] = __ockl_wfred_min_i32(a);
  own[4] = __ockl_wfscan_add_u32(a, true);
  own[5] = __ockl_wfscan_max_u32(a, false);
  own[6] = i < 21 ? __ockl_wfred_add_u32(b) : 0;
  own[7] = __builtin_amdgcn_sad_u8(a, b, c);
  own[8] = __builtin_amdgcn_sad_hi_u8(a, b, c);
  own[9] = __builtin_amdgcn_sad_u16(a, b, c);
  own[10] = __builtin_amdgcn_msad_u8(a, b & 0xff00ffff, c);
  own[11] = __builtin_amdgcn_lerp(a, b, c);
}
"""


def fields(word, bits):
    return [word >> first & (1 << bits) - 1 for first in range(0, 32, bits)]


def distance(a, b, bits, skips_zero=False):
    return sum(abs(x - y) for x, y in zip(fields(a, bits), fields(b, bits)) if y or not skips_zero)


def expected(words, i):
    a, b, c = words[i], words[i ^ 1], words[i ^ 2]
    averages = [x + y + z % 2 >> 1 for x, y, z in zip(*(fields(word, 8) for word in (a, b, c)))]
    results = [
        sum(words),
        min(words, key=lambda word: word ^ 1 << 31),
        list(accumulate(words))[i],
        max(words[:i], default=0),
        sum(words[k ^ 1] for k in range(21)) if i < 21 else 0,
        distance(a, b, 8) + c,
        (distance(a, b, 8) << 16) + c,
        distance(a, b, 16) + c,
        distance(a, b & 0xFF00FFFF, 8, skips_zero=True) + c,
        int.from_bytes(bytes(averages), "little"),
    ]
    return [result % 2**32 for result in results]


def check(compiler, processor, folder):
    class Library(amdgpu.GpuSuite):
        dir = folder

    (folder / "ir").mkdir(exist_ok=True)
    Library("", "", processor).emit([amdgpu.Source("library", SOURCE, ["-cl-std=CL2.0"])])
    lanes, rng = 64 if processor == "gfx900" else 32, random.Random(1)
    words = [rng.getrandbits(32) for _ in range(lanes)]
    reals = [rng.uniform(-1, 1) * 2.0 ** (1023 * i // (lanes - 1)) for i in range(lanes)]
    buffers = [gpu.words([0] * 12 * lanes), gpu.words(words), struct.pack(f"<{lanes}d", *reals).hex()]
    for level in ("-O2", "-O0"):
        code = gpu.build([compiler, level, "--verify"], processor, folder / "ir/library.bc", folder / "library.o")
        out = gpu.launch(compiler, code, [{"buffer": buffer} for buffer in buffers], lanes, lanes)
        for i, real in enumerate(reals):
            (sine,), own = struct.unpack("<d", struct.pack("<2I", *out[12 * i : 12 * i + 2])), out[12 * i + 2 :][:10]
            if not math.isclose(sine, math.sin(real), rel_tol=1e-15):
                raise Failure(f"{level}: the sine of {real} is {sine}, not {math.sin(real)}")
            if own != expected(words, i):
                raise Failure(f"{level}: lane {i} has {own}, not {expected(words, i)}")


def main():
    arguments = argument_parser(__doc__).parse_args()
    core.unpacked("rocm-device-libs")
    cases = {processor: processor for processor in gpu.PROCESSORS}
    check_all(lambda processor, folder: check(arguments.cc, processor, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
