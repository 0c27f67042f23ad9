#!/usr/bin/env python3
"""Checks the simulator's instructions against AMD's pseudocode, where llc's code in the suites does not reach them.

llc assembles each as inline assembly. The sources a, b and c are in v[2:3], v[4:5] and v[6:7], and a and b in s[20:21]
and s[22:23] too. The result is in v[16:19]. An access is to a cell of 16 bytes, whose data is in v[4:7].
"""

import math
import operator
import random
import struct
from dataclasses import dataclass
from typing import Callable

import gpu
from toolchain import Failure, argument_parser, check_all

ROUNDS = 32
REALS = [0.5, -0.5, 1.0, 1.5, 2.5, -3.5, 255.0, 0.125, -1000.25, 30000.0]


@dataclass
class Case:
    text: str
    types: str  # letters of the struct module, for the result and then the sources
    meaning: Callable
    space: int = 0  # if it is an access, whose meaning takes the cell and the data, and gives the result and the cell
    only: str = "gfx"


def signed(x, bits):
    return (x + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def rounded(x, code):
    try:
        return struct.unpack(code, struct.pack(code, x))[0]
    except OverflowError:
        return math.copysign(math.inf, x)


def vector(name, types, meaning):
    registers = [f"v[{n}:{n + 1}]" if code in "dqQ" else f"v{n}" for n, code in zip((16, 2, 4, 6), types)]
    return Case(f"{name} {', '.join(registers)}", types, meaning)


def packed(name, code, meaning):
    def halves(*words):
        sources = zip(*(struct.unpack(f"<2{code}", struct.pack("<I", word)) for word in words))
        results = [meaning(*each) for each in sources]
        if code == "e":
            return struct.unpack("<I", struct.pack("<2e", *(rounded(x, "e") for x in results)))[0]
        return results[0] % 0x10000 | results[1] % 0x10000 << 16

    count = 3 if "fma" in name else 2
    return vector(name, "I" + ("P" if code == "e" else "I") * count, halves)


def scalar(text, types, meaning):
    return Case(f"{text}\nv_mov_b32 v16, s24\nv_mov_b32 v17, s25", types, meaning)


def comparison(name, types, meaning):
    test = vector(name, types, meaning).text.replace("v16", "VCC")
    return Case(f"{test}\nv_cndmask_b32 v16, 0, 1, VCC", types, meaning)


def in_class(x, mask):
    """For a normal number."""
    return mask >> (8 if x > 0 else 3) & 1


def arithmetic():
    def fraction(x):
        return x - math.floor(x)

    def leading_signs(a):
        return -1 if a in (0, -1) else 32 - (a if a > 0 else ~a).bit_length()

    relations = {"eq": operator.eq, "lg": operator.ne, "gt": operator.gt, "ge": operator.ge, "lt": operator.lt}
    relations["le"] = operator.le
    for name, test in relations.items():
        for kind, code, k in (("i32", "i", -2), ("u32", "I", 0xFFFE)):
            text = f"s_cmpk_{name}_{kind} s20, {k}\ns_cselect_b32 s24, 1, 0"
            yield scalar(text, "I" + code, lambda a, test=test, k=k: test(a, k))
        for kind, code in (("f16", "e"), ("f64", "d")):
            yield comparison(f"v_cmp_{name}_{kind}", "I" + 2 * code, test)
            yield comparison(f"v_cmp_n{name}_{kind}", "I" + 2 * code, lambda a, b, test=test: not test(a, b))
    for kind, code in (("f16", "e"), ("f64", "d")):
        yield comparison(f"v_cmp_class_{kind}", f"I{code}I", in_class)
    for name, choose in (("min", min), ("max", max)):
        yield from (vector(f"v_{name}3_{kind}", 4 * code, choose) for kind, code in zip(("f32", "i32", "u32"), "fiI"))
        yield from (vector(f"v_{name}_{kind}", 3 * code, choose) for kind, code in (("f16", "e"), ("f64", "d")))
        yield from (packed(f"v_pk_{name}_{kind}", code, choose) for kind, code in zip(("f16", "i16", "u16"), "ehH"))
    for name, meaning in (("ceil", math.ceil), ("floor", math.floor), ("trunc", math.trunc), ("rndne", round)):
        yield vector(f"v_{name}_f64", "dd", meaning)
    yield from [
        scalar("s_ashr_i64 s[24:25], s[20:21], s22", "qqI", lambda a, b: a >> b % 64),
        scalar("s_lshl3_add_u32 s24, s20, s22", "III", lambda a, b: (a << 3) + b),
        scalar("s_lshl4_add_u32 s24, s20, s22", "III", lambda a, b: (a << 4) + b),
        scalar("s_mul_hi_i32 s24, s20, s22", "iii", lambda a, b: a * b >> 32),
        scalar("s_not_b64 s[24:25], s[20:21]", "QQ", operator.invert),
        scalar("s_sleep 1\ns_mov_b32 s24, s20", "II", lambda a: a),
        vector("v_alignbyte_b32", "IIII", lambda a, b, c: (a << 32 | b) >> 8 * (c % 4)),
        vector("v_bcnt_u32_b32", "III", lambda a, b: a.bit_count() + b),
        vector("v_ffbh_i32", "ii", leading_signs),
        vector("v_ffbl_b32", "iI", lambda a: (a & -a).bit_length() - 1),
        vector("v_mul_i32_i24", "iii", lambda a, b: signed(a, 24) * signed(b, 24)),
        vector("v_mad_i32_i24", "iiii", lambda a, b, c: signed(a, 24) * signed(b, 24) + c),
        vector("v_mul_hi_i32_i24", "iii", lambda a, b: signed(a, 24) * signed(b, 24) >> 32),
        vector("v_mul_hi_u32_u24", "III", lambda a, b: (a % 2**24) * (b % 2**24) >> 32),
        vector("v_cvt_f32_ubyte2", "fI", lambda a: a >> 16 & 255),
        vector("v_cvt_f32_ubyte3", "fI", lambda a: a >> 24),
        vector("v_cvt_f16_u16", "eI", lambda a: a % 2**16),
        vector("v_cvt_f16_i16", "eI", lambda a: signed(a, 16)),
        vector("v_cvt_f32_f64", "fd", float),
        vector("v_cvt_f64_f32", "df", float),
        vector("v_cvt_f64_i32", "di", float),
        vector("v_cvt_f64_u32", "dI", float),
        vector("v_cvt_i32_f64", "id", math.trunc),
        vector("v_cvt_u32_f64", "Id", lambda a: max(math.trunc(a), 0)),
        vector("v_fract_f64", "dd", fraction),
        vector("v_frexp_mant_f64", "dd", lambda a: math.frexp(a)[0]),
        vector("v_frexp_exp_i32_f64", "id", lambda a: math.frexp(a)[1]),
        Case("v_bfe_i32 v4, v4, 0, 8\nv_ldexp_f64 v[16:17], v[2:3], v4", "ddi", lambda a, b: a * 2.0 ** signed(b, 8)),
        vector("v_rsq_f32", "ff", lambda a: a**-0.5 if a > 0 else math.nan),
        vector("v_rsq_f64", "dd", lambda a: a**-0.5 if a > 0 else math.nan),
        vector("v_sin_f32", "ff", lambda a: math.sin(2 * math.pi * fraction(a))),
        vector("v_cos_f32", "ff", lambda a: math.cos(2 * math.pi * fraction(a))),
        vector("v_subrev_f32", "fff", lambda a, b: b - a),
        vector("v_sub_f16", "eee", operator.sub),
        vector("v_mul_f16", "eee", operator.mul),
        vector("v_fma_f16", "eeee", lambda a, b, c: a * b + c),
        packed("v_pk_add_f16", "e", operator.add),
        packed("v_pk_mul_f16", "e", operator.mul),
        packed("v_pk_fma_f16", "e", lambda a, b, c: a * b + c),
        packed("v_pk_sub_u16", "H", operator.sub),
        packed("v_pk_lshlrev_b16", "H", lambda a, b: b << a % 16),
    ]


def run_of(first, bits):
    return f"v{first}" if bits <= 32 else f"v[{first}:{first + bits // 32 - 1}]"


def access(group, text, meaning):
    """The text has `@` for the address, and `#` for what follows the operands."""
    space, only, address, rest = {
        "flat": (1, "gfx", "v[10:11]", ""),
        "global": (1, "gfx", "v[10:11]", ", off"),
        "ds": (3, "gfx", "v12", ""),
        "scratch": (5, "gfx11", "v13", ", off"),
        "buffer": (5, "gfx9", "v13", ", s[0:3], 0 offen"),
    }[group]
    return Case(f"{group}_{text}".replace("@", address).replace("#", rest), "", meaning, space, only)


def loads_and_stores():
    def low(bits):
        return lambda cell, _: (cell % 2**bits, cell)

    def stored(bits, shift=0):
        return lambda cell, data: (0, cell >> bits << bits | (data >> shift) % 2**bits)

    def signed_short(cell, _):
        return signed(cell, 16) % 2**32, cell

    for group in ("flat", "scratch", "buffer"):
        widths = {"dword": 32, "dwordx2": 64, "dwordx3": 96, "dwordx4": 128}
        yield from (access(group, f"load_{name} {run_of(16, bits)}, @#", low(bits)) for name, bits in widths.items())
        yield access(group, "load_sshort v16, @#", signed_short)
        for name, bits in {**widths, "byte": 8, "short": 16, "byte_d16_hi": 8}.items():
            operands = f"{run_of(4, bits)}, @" if group == "buffer" else f"@, {run_of(4, bits)}"
            yield access(group, f"store_{name} {operands}#", stored(bits, 16 * name.endswith("hi")))
    yield access("ds", "read_i16 v16, @", signed_short)
    yield access("ds", "read2_b64 v[16:19], @ offset0:1", lambda cell, _: (cell >> 64 | cell % 2**64 << 64, cell))


def atomics():
    def update(bits, change, returns):
        def meaning(cell, data):
            old = cell % 2**bits
            new = change(old, data % 2**bits, (data >> bits) % 2**bits) % 2**bits
            return old * returns, cell - old + new

        return meaning

    for bits, suffix in ((32, ""), (64, "_x2")):
        changes = {
            "swap": lambda old, x, _: x,
            "cmpswap": lambda old, x, expected: x if old == expected else old,
            "add": lambda old, x, _: old + x,
            "sub": lambda old, x, _: old - x,
            "and": lambda old, x, _: old & x,
            "or": lambda old, x, _: old | x,
            "xor": lambda old, x, _: old ^ x,
            "umin": lambda old, x, _: min(old, x),
            "umax": lambda old, x, _: max(old, x),
            "smin": lambda old, x, _, bits=bits: min(signed(old, bits), signed(x, bits)),
            "smax": lambda old, x, _, bits=bits: max(signed(old, bits), signed(x, bits)),
            "inc": lambda old, x, _: 0 if old >= x else old + 1,
            "dec": lambda old, x, _: x if old == 0 or old > x else old - 1,
        }
        for name, change in changes.items():
            result, data = run_of(16, bits), run_of(4, bits * (2 if name == "cmpswap" else 1))
            for group in ("flat", "global"):
                yield access(group, f"atomic_{name}{suffix} {result}, @, {data}# glc", update(bits, change, True))
                yield access(group, f"atomic_{name}{suffix} @, {data}#", update(bits, change, False))
            if name in ("inc", "dec"):
                yield access("ds", f"{name}_rtn_u{bits} {result}, @, {data}", update(bits, change, True))

    def add_one(old, *_):
        return struct.unpack("<I", struct.pack("<f", struct.unpack("<f", struct.pack("<I", old))[0] + 1))[0]

    for text, returns in (("add_rtn_f32 v16, @, v4", True), ("add_f32 @, v4", False)):
        case = access("ds", text, update(32, add_one, returns))
        case.text = f"v_mov_b32 v4, 1.0\n{case.text}"
        yield case


def draw(rng, code):
    """A value, and the 64 bits that hold it."""
    if code == "P":
        value = struct.unpack("<I", struct.pack("<2e", *rng.choices(REALS, k=2)))[0]
        return value, value
    if code in "efd":
        value = rounded(rng.choice(REALS) if rng.random() < 0.6 else rng.uniform(-200, 200), code)
        return value, int.from_bytes(struct.pack(f"<{code}", value), "little")
    size = 8 * struct.calcsize(code)
    bits = rng.choice([0, 1, -1, -2, 0xFFFE, 1 << size - 1, rng.getrandbits(size), rng.getrandbits(size)]) % 2**size
    return signed(bits, size) if code.islower() else bits, bits


def kernel(cases, processor):
    lines = [
        "@shared = internal addrspace(3) global i128 undef, align 16",
        "define amdgpu_kernel void @test(ptr addrspace(1) %out) {",
        "%cell5 = alloca i128, align 16, addrspace(5)\n%cell3 = getelementptr i8, ptr addrspace(3) @shared, i32 0",
        "%round = call i32 @llvm.amdgcn.workgroup.id.x()",
    ]
    wait = "s_waitcnt vmcnt(0) lgkmcnt(0)\n" + ("s_nop 4" if processor == "gfx900" else "s_waitcnt_depctr 0xfff")
    scalars = "".join(f"v_readfirstlane_b32 s{20 + n}, v{2 + n}\n" for n in range(4))
    zeros = "".join(f"v_mov_b32 v{n}, 0\n" for n in range(16, 20))
    inputs = "{v[2:3]},{v[4:7]},{v[10:11]},{v12},{v13},~{s[20:25]},~{v[4:7]},~{vcc},~{scc},~{memory}"
    for i, case in enumerate(cases):
        text = case.text.replace("VCC", "vcc" if processor == "gfx900" else "vcc_lo")
        text = f"{scalars}{zeros}{wait}\n{text}\n{wait}".replace("\n", "\\0A")
        record = f"getelementptr [{len(cases)} x [3 x i128]], ptr addrspace(1) %out, i32 %round, i32 {i}"
        cell = f"ptr addrspace({case.space}) %cell{case.space}" if case.space > 1 else f"ptr addrspace(1) %at{i}.2"
        lines += [f"%at{i}.{k} = {record}, i32 {k}" for k in range(3)]
        lines += [
            f"%a{i} = load i64, ptr addrspace(1) %at{i}.0\n%b{i} = load <4 x i32>, ptr addrspace(1) %at{i}.1",
            f"%old{i} = load i128, ptr addrspace(1) %at{i}.2\nstore i128 %old{i}, {cell}",
            f'%r{i} = call <4 x i32> asm sideeffect "{text}", "=&{{v[16:19]}},{inputs}"(i64 %a{i}, <4 x i32> %b{i},',
            f"  ptr addrspace(1) %at{i}.2, ptr addrspace(3) %cell3, ptr addrspace(5) %cell5)",
            f"%new{i} = load volatile i128, {cell}\nstore i128 %new{i}, ptr addrspace(1) %at{i}.2",
            f"store <4 x i32> %r{i}, ptr addrspace(1) %at{i}.0",
        ]
    return "\n".join([*lines, "ret void\n}\n"])


def is_right(case, sources, record, result, cell):
    if case.space:
        return (result, cell) == case.meaning(record[2], record[1])
    code, wanted = case.types[0], case.meaning(*sources)
    size = struct.calcsize(code)
    if code not in "efd":
        return (result - wanted) % 2 ** (8 * size) == 0
    (got,), wanted = struct.unpack(f"<{code}", result.to_bytes(16, "little")[:size]), rounded(float(wanted), code)
    is_estimate = any(name in case.text for name in ("rsq", "sin", "cos"))
    return got == wanted or (got != got and wanted != wanted) or (is_estimate and abs(got - wanted) < 1e-6)


def check(simulator, processor, folder):
    rng = random.Random(1)
    cases = [case for case in (*arithmetic(), *loads_and_stores(), *atomics()) if processor.startswith(case.only)]
    (folder / "cases.ll").write_text(kernel(cases, processor))
    code = gpu.build([*gpu.LLC, "-O0"], processor, folder / "cases.ll", folder / "cases.o")
    trials = []
    for case in cases * ROUNDS:
        drawn = [draw(rng, code) for code in case.types[1:] or "QQQ"]
        a, b, c = ([bits for _, bits in drawn] + [0, 0])[:3]
        cell = rng.choice([b >> 32, c, rng.getrandbits(30), rng.getrandbits(128)])
        cell &= ~(1 << 30 if "f32" in case.text else 0)  # No NaN
        trials.append((case, [value for value, _ in drawn], (a, b | c << 64, cell)))
    data = b"".join(part.to_bytes(16, "little") for *_, record in trials for part in record)
    words = iter(gpu.launch(simulator, code, [{"buffer": data.hex()}], ROUNDS, strict=False))
    wrong = {}
    for case, sources, record in trials:
        result, _, cell = (sum(next(words) << 32 * k for k in range(4)) for _ in range(3))
        if not is_right(case, sources, record, result, cell):
            wrong[case.text] = f"{case.text}\n  of {sources} and {record[2]:#x} gives {result:#x} and {cell:#x}"
    if wrong:
        raise Failure("\n".join(wrong.values()))


PERMUTES = """
define amdgpu_kernel void @test(ptr addrspace(1) %out) {
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %lane
  %next = getelementptr i32, ptr addrspace(1) %at, i32 1
  %other = load i32, ptr addrspace(1) %at
  %value = add i32 %lane, 100
  %gathered = call i32 @llvm.amdgcn.ds.bpermute(i32 %other, i32 %value)
  %scattered = call i32 @llvm.amdgcn.ds.permute(i32 %other, i32 %value)
  store i32 %gathered, ptr addrspace(1) %at
  store i32 %scattered, ptr addrspace(1) %next
  ret void
}
"""


def check_permutes(simulator, processor, folder):
    """Of the lanes that send to one, the highest wins. One that is not active gives zero."""
    active = 24
    others = random.Random(1).choices(range(32), k=active)
    (folder / "permutes.ll").write_text(PERMUTES)
    code = gpu.build(gpu.LLC, processor, folder / "permutes.ll", folder / "permutes.o")
    data = gpu.words([word for other in others for word in (4 * other, 0)])
    sent = {other: 100 + lane for lane, other in enumerate(others)}
    gathered = [100 + other if other < active else 0 for other in others]
    wanted = [word for lane in range(active) for word in (gathered[lane], sent.get(lane, 0))]
    if (got := gpu.launch(simulator, code, [{"buffer": data}], active, active)) != wanted:
        raise Failure(f"the permutes give {got}, not {wanted}")


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {f"{each.__name__}-{cpu}": (each, cpu) for each in (check, check_permutes) for cpu in gpu.PROCESSORS}
    check_all(lambda case, folder: case[0](arguments.cc, case[1], folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
