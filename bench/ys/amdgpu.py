"""AMDGPU suites: OpenCL programs from Debian, checked statically and, given a simulator, executed.

The simulator is the command in YARDSTICK_GPU_RUN, called once per launch as `COMMAND LINKED.hsaco LAUNCH.json`:

    {"kernel": NAME, "global_size": [X, Y, Z], "local_size": [X, Y, Z],
     "args": [{"value": HEX} | {"buffer": HEX} | {"local": BYTE_COUNT}, ...]}

Sizes count work-items, and the local size divides the global one. The grid has three dimensions and no offset.
`args` has the explicit arguments, as bytes in memory order. The simulator fills in the hidden arguments that the
metadata lists. Within LAUNCH_LIMIT_S it exits with status 0, having printed nothing on stdout but

    {"buffers": [HEX | null, ...], "instructions": N}

with one entry per argument: a buffer's whole final contents, and null for the other kinds.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path

from . import piglit
from .core import CLANG, Result, Suite, install, must, parallel, present, run, unpacked

SIMULATOR = "YARDSTICK_GPU_RUN"
LAUNCH_LIMIT_S = 60
# The device libraries predate gfx1100, so it takes the settings of gfx1030.
PROCESSORS = {
    "gfx900": ("isa_version_900", "wavefrontsize64_on"),
    "gfx1100": ("isa_version_1030", "wavefrontsize64_off"),
}
LIBRARY_SETTINGS = ("abi_version_500", "correctly_rounded_sqrt_off", "finite_only_off", "unsafe_math_off")


class Wrong(Exception):
    """Why a module fails."""


def require(condition: object, why: str) -> None:
    if not condition:
        raise Wrong(why)


def output(*command: object, timeout: float = 600) -> str:
    done = run(command, timeout)
    require(done.returncode == 0, f"{Path(done.args[0]).name}: status {done.returncode}: {done.stderr.strip()[:400]}")
    return done.stdout


# Static checks


@dataclass(frozen=True)
class Function:
    """The registers that a function names, and the addresses that it forms from the program counter."""

    name: str
    vgprs: int
    sgprs: int
    uses_vcc: bool
    targets: list[int]


def fields(text: str, indent: int) -> dict[str, str]:
    """The scalar entries at one depth of llvm-readelf's YAML."""
    return dict(re.findall(rf"^[ -]{{{indent}}}\.(\w+): +(\S.*)", text, re.M))


def metadata(elf: Path) -> dict[str, dict]:
    notes = output("llvm-readelf-22", "--notes", elf)
    kernels = re.search(r"^amdhsa\.kernels:.*\n((?: .*\n)*)", notes, re.M)
    require(kernels and "Invalid" not in notes, "no valid metadata note")
    found: list[dict] = []
    for kernel in re.split(r"^(?=  - )", present(kernels)[1], flags=re.M)[1:]:
        arguments = [fields(argument, 8) for argument in re.split(r"^(?= {6}- \.)", kernel, flags=re.M)[1:]]
        found.append(dict(fields(kernel, 4), args=arguments))
    return {kernel["name"]: kernel for kernel in found}


def disassemble(linked: Path, processor: str, *options: str) -> list[tuple[int, str, str]]:
    """The address, name and text of each symbol."""
    parts = re.split(
        r"^([0-9a-f]{16}) <(.*)>:$", output("llvm-objdump-22", f"--mcpu={processor}", *options, linked), flags=re.M
    )
    return [(int(address, 16), name, text) for address, name, text in zip(parts[1::3], parts[2::3], parts[3::3])]


def function(name: str, text: str) -> Function:
    bad = re.search(r"(\.long|\.byte|<unknown>|/\*|Error:|Warning:).*", text)
    require(not bad, f"{name}: does not decode: {bad and ' '.join(bad[0].split())}")
    code = re.sub(r"//.*", "", text)

    def count(bank: str) -> int:
        return max(map(int, re.findall(rf"\b{bank}(?:\[\d+:)?(\d+)\b", code)), default=-1) + 1

    # s_getpc_b64 gives the next instruction's address, and the first addition to its result gives the distance.
    steps = re.findall(
        r"s_getpc_b64 s\[(\d+):.*// (\w+):(?=(?:.*\n){1,8}?\s*s_add_u32 s\d+, s\1, (-?(?:0x)?[0-9a-f]+)\b)", text
    )
    targets = [(int(address, 16) + 4 + int(distance, 0)) % 2**32 for _, address, distance in steps]
    return Function(name, count("v"), count("s"), "vcc" in code, targets)


def reachable(functions: dict[int, Function], entry: int) -> list[Function]:
    order = [entry]
    for address in order:
        order += {target for target in functions[address].targets if target in functions and target not in order}
    return [functions[address] for address in order]


def check_interface(name: str, ours: dict, llc: dict) -> None:
    """A runtime must be able to launch both alike. Hidden arguments may be left out, and the segment cut to fit."""

    def layout(kernel: dict, hidden: bool) -> list[tuple[int, int, str]]:
        return [
            (int(a["offset"]), int(a["size"]), a["value_kind"])
            for a in kernel["args"]
            if a["value_kind"].startswith("hidden_") == hidden
        ]

    for key in ("symbol", "wavefront_size", "max_flat_workgroup_size"):
        require(ours[key] == llc[key], f"{name}: .{key} is {ours[key]}, not {llc[key]}")
    require(layout(ours, False) == layout(llc, False), f"{name}: arguments differ from llc's")
    require(set(layout(ours, True)) <= set(layout(llc, True)), f"{name}: hidden arguments differ from llc's")
    size, most = int(ours["kernarg_segment_size"]), int(llc["kernarg_segment_size"])
    end = max((int(a["offset"]) + int(a["size"]) for a in ours["args"]), default=0)
    least = end if len(ours["args"]) < len(llc["args"]) else most
    require(least <= size <= most, f"{name}: kernarg size is {size}, not {most}")


def check_resources(name: str, kernel: dict, descriptor: str, code: list[Function], processor: str) -> int:
    """Compare the descriptor with the metadata and both with the code. Return the VGPRs allocated."""
    require(".end_amdhsa_kernel" in descriptor, f"{name}: the descriptor does not decode")
    declared = {key: int(value) for key, value in re.findall(r"\.amdhsa_(\w+) (\d+)", descriptor)}
    declared["kernarg_segment_size"] = declared["kernarg_size"]
    declared["wavefront_size"] = 32 if declared.get("wavefront_size32") else 64
    for key in ("kernarg_segment_size", "group_segment_fixed_size", "private_segment_fixed_size", "wavefront_size"):
        require(declared[key] == int(kernel[key]), f"{name}: descriptor and metadata differ on {key}")
    vgprs, sgprs = max(f.vgprs for f in code), max(f.sgprs for f in code)
    sgpr_room = int(kernel["sgpr_count"])
    if processor == "gfx900":  # later processors give every wave all SGPRs, and VCC besides
        sgprs += 2 * any(f.uses_vcc for f in code)
        sgpr_room = min(sgpr_room, declared["next_free_sgpr"])
    require(
        vgprs <= min(int(kernel["vgpr_count"]), declared["next_free_vgpr"]),
        f"{name}: uses {vgprs} VGPRs, declares fewer",
    )
    require(sgprs <= sgpr_room, f"{name}: uses {sgprs} SGPRs, declares fewer")
    return declared["next_free_vgpr"]


def check_object(ours: Path, llc: Path, processor: str) -> int:
    """Link an object to a `.hsaco` beside it and check that. Return the VGPRs allocated, summed over its kernels."""
    require(ours.exists(), "not compiled")
    linked = ours.with_suffix(".hsaco")
    output("ld.lld-22", "-shared", "--no-undefined", "--threads=1", ours, "-o", linked)
    image, header = linked.read_bytes(), llc.read_bytes()
    require(image[7:9] == header[7:9] and image[48:52] == header[48:52], "ELF ABI or flags differ from llc's")
    kernels, wanted = metadata(linked), metadata(llc)
    require(kernels.keys() == wanted.keys(), f"kernels differ from llc's: {sorted(kernels.keys() ^ wanted.keys())}")
    functions = {address: function(name, text) for address, name, text in disassemble(linked, processor, "-d")}
    only = "--disassemble-symbols=" + ",".join(f"{name}.kd" for name in kernels)
    descriptors = {name: (address, text) for address, name, text in disassemble(linked, processor, "-D", only)}
    total = 0
    for name, kernel in kernels.items():
        check_interface(name, kernel, wanted[name])
        require(f"{name}.kd" in descriptors, f"{name}: no descriptor")
        address, descriptor = descriptors[f"{name}.kd"]
        # lld maps read-only data at its file offset.
        entry = address + int.from_bytes(image[address + 16 : address + 24], "little", signed=True)
        require(
            entry in functions and functions[entry].name == name, f"{name}: the descriptor does not point at the kernel"
        )
        require(address % 64 == 0 and entry % 256 == 0, f"{name}: descriptor or code is misaligned")
        total += check_resources(name, kernel, descriptor, reachable(functions, entry), processor)
    return total


# Suites


@dataclass(frozen=True)
class Source:
    """One module in OpenCL C."""

    name: str
    text: str
    options: Sequence[str]


class GpuSuite(Suite):
    """One case per module, which passes if its object passes the static checks."""

    cost_unit = "VGPRs"

    def __init__(self, name: str, about: str, processor: str) -> None:
        self.name, self.about, self.processor = name, about, processor
        self.flags = ("-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}")

    def emit(self, sources: Iterable[Source]) -> None:
        """Make IR as ROCm does: link the device libraries in, and export only the kernels."""
        install("clang-22", "llvm-22", "lld-22")
        folder = next(unpacked("rocm-device-libs").rglob("opencl.bc")).parent

        def emit_one(source: Source) -> None:
            denormals = "daz_opt_on" if "-cl-denorms-are-zero" in source.options else "daz_opt_off"
            settings = (*LIBRARY_SETTINGS, *PROCESSORS[self.processor], denormals)
            libraries = ["opencl", "ocml", "ockl", *(f"oclc_{setting}" for setting in settings)]
            links = [
                word
                for name in libraries
                for word in ("-Xclang", "-mlink-builtin-bitcode", "-Xclang", folder / f"{name}.bc")
            ]
            must(
                [
                    CLANG,
                    "--target=amdgcn-amd-amdhsa",
                    f"-mcpu={self.processor}",
                    "-O2",
                    "-emit-llvm",
                    "-c",
                    "-w",
                    "-nogpulib",
                    "-mllvm",
                    "-amdgpu-internalize-symbols",
                    *links,
                    *source.options,
                    "-x",
                    "cl",
                    "-",
                    "-o",
                    self.dir / "ir" / f"{source.name}.bc",
                ],
                input=source.text,
            )

        parallel(emit_one, sources)

    def check(self, objects: Path, wanted: Callable[[str], bool]) -> list[Result]:
        def judge(name: str) -> Result:
            try:
                return Result(
                    name, cost=check_object(objects / f"{name}.o", self.dir / "llc" / f"{name}.o", self.processor)
                )
            except Wrong as why:
                return Result(name, str(why))
            except (KeyError, ValueError) as error:
                return Result(name, f"malformed metadata: {error!r}")

        return parallel(judge, [module.stem for module in self.modules() if wanted(module.stem)])


class Kernels(GpuSuite):
    """Large programs that are never executed."""

    def __init__(self, name: str, about: str, processor: str, sources: Callable[[], list[Source]]) -> None:
        super().__init__(name, about, processor)
        self.sources = sources

    def prepare(self) -> None:
        self.emit(self.sources())


class Launched(GpuSuite):
    """Programs with launches, in `launches/MODULE/NUMBER.json`, and their right answers, in `expected/` likewise."""

    def record(self, module: str, number: int, test: piglit.Test) -> None:
        for folder, value in (("launches", test.launch), ("expected", [asdict(e) for e in test.expected])):
            (self.dir / folder / module).mkdir(parents=True, exist_ok=True)
            (self.dir / folder / module / f"{number:03}.json").write_text(json.dumps(value))

    def launches(self, module: str) -> list[Path]:
        return sorted((self.dir / "launches" / module).glob("*.json"))

    def execute(self, simulator: list[str], linked: Path, launch: Path) -> int:
        """Run one launch and compare its buffers. Return the instructions executed."""
        text = output(*simulator, linked, launch, timeout=LAUNCH_LIMIT_S)
        expected = [
            piglit.Expected(**e) for e in json.loads((self.dir / "expected" / linked.stem / launch.name).read_text())
        ]
        try:
            answer = json.loads(text)
            for buffer in expected:
                why = buffer.mismatch(answer["buffers"][buffer.argument])
                require(not why, str(why))
            return int(answer["instructions"])
        except (ValueError, LookupError, TypeError) as error:
            raise Wrong(f"malformed answer from the simulator: {error!r}") from error

    def check(self, objects: Path, wanted: Callable[[str], bool]) -> list[Result]:
        results = super().check(objects, wanted)
        if objects == self.dir / "llc":  # a simulator's bug must not take cases out of the reference
            return results
        simulator = shlex.split(os.environ.get(SIMULATOR, ""))
        if not simulator:
            print(f"{self.name}: NOTHING WAS EXECUTED, as {SIMULATOR} is not set: static checks only", file=sys.stderr)
            return results

        def attempt(launch: Path) -> int | Wrong:
            try:
                return self.execute(simulator, objects / f"{launch.parent.name}.hsaco", launch)
            except Wrong as why:
                return why

        launches = [launch for result in results if not result.failure for launch in self.launches(result.case)]
        outcomes = dict(zip(launches, parallel(attempt, launches)))
        wrong = {launch: why for launch, why in outcomes.items() if isinstance(why, Wrong)}
        executed = sum(count for count in outcomes.values() if isinstance(count, int))
        print(
            f"{self.name}: {len(launches)} launches ran, {len(wrong)} wrong, {executed} instructions in the rest",
            file=sys.stderr,
        )
        first = {launch.parent.name: f"launch {launch.name}: {why}" for launch, why in reversed(wrong.items())}
        return [Result(result.case, first[result.case]) if result.case in first else result for result in results]


class Piglit(Launched):
    """The piglit programs that `chosen` accepts.

    `dropped` has globs over MODULE/NUMBER, for the launches that correct code does not pass.
    """

    def __init__(
        self, name: str, about: str, processor: str, chosen: Callable[[Path], bool], dropped: Collection[str]
    ) -> None:
        super().__init__(name, about, processor)
        self.chosen, self.dropped = chosen, dropped

    def prepare(self) -> None:
        root = next(unpacked("piglit").glob("usr/lib/*/piglit"))
        files = [
            path
            for folder in ("tests/cl/program/execute", "generated_tests/cl")
            for path in sorted((root / folder).rglob("*"))
            if path.suffix in (".cl", ".program_test") and self.chosen(path.relative_to(root))
        ]
        for folder in ("launches", "expected"):
            shutil.rmtree(self.dir / folder, ignore_errors=True)
        sources = []
        for path in files:
            if not (program := piglit.read(path)):
                continue
            name = re.sub(r"-1\.\d\.generated$", "", path.stem)
            sources.append(Source(name, program.source, program.options))
            for number, test in program.tests.items():
                if not any(fnmatch(f"{name}/{number:03}", glob) for glob in self.dropped):
                    self.record(name, number, test)
        self.emit(sources)


def for_each_processor(kind: type[GpuSuite], name: str, about: str, *arguments: object) -> list[Suite]:
    return [kind(name.format(processor), about, processor, *arguments) for processor in PROCESSORS]


# Programs


def hashcat(*kernels: str) -> list[Source]:
    """Password-cracking kernels, set up as for a GPU of no particular vendor."""
    folder = unpacked("hashcat-data") / "usr/share/hashcat/OpenCL"
    macros = (
        "KERNEL_STATIC INCLUDE_PATH=. XM2S(x)=#x M2S(x)=XM2S(x) DEVICE_TYPE=4 VENDOR_ID=0 LOCAL_MEM_TYPE=1 VECT_SIZE=1 "
        "DGST_R0=0 DGST_R1=1 DGST_R2=2 DGST_R3=3 DGST_ELEM=4 FIXED_LOCAL_SIZE=8"
    )

    def source(kernel: str) -> Source:
        attack = re.search(r"_a(\d)", kernel)
        mode = f"ATTACK_EXEC=11 ATTACK_KERN={attack[1]}" if attack else "ATTACK_EXEC=10 ATTACK_KERN=0"
        options = ["-cl-std=CL1.2", f"-I{folder}", *defines(f"{macros} {mode}")]
        return Source(f"hashcat-{kernel}", (folder / f"{kernel}.cl").read_text(), options)

    return [source(kernel) for kernel in kernels]


def darktable(*programs: str) -> list[Source]:
    """Photo filters. Kernels that take images become unused static functions."""
    folder = unpacked("darktable") / "usr/share/darktable/kernels"
    with_image = re.compile(r"\b(?:__)?kernel(?=\s+void\s+\w+\s*\([^{]*image\dd_t)")
    options = ["-cl-std=CL1.2", f"-I{folder}"]
    return [
        Source(f"darktable-{name}", with_image.sub("static", (folder / f"{name}.cl").read_text()), options)
        for name in programs
    ]


def embedded(package: str, binary: str, *markers: str) -> str:
    """OpenCL C that is compiled into a binary: for each marker, the shortest string that holds it."""
    strings = next(unpacked(package).glob(binary)).read_bytes().split(b"\0")
    return "\n".join(min((s for s in strings if marker.encode() in s), key=len).decode() for marker in markers)


def clblast(name: str, macros: str, *functions: str) -> Source:
    """BLAS kernels: the common header, then the parts that define `functions`."""
    text = embedded("libclblast1", "usr/lib/*/libclblast.so.1", "#ifndef PRECISION", *(f"void {f}(" for f in functions))
    return Source(f"clblast-{name}", text, ["-cl-std=CL1.2", *defines(macros)])


def defines(macros: str) -> list[str]:
    return [f"-D{macro}" for macro in macros.split()]


def sampled(test: Path) -> bool:
    """All of piglit's handwritten tests, and a third of the generated ones."""
    return test.parts[0] == "tests" or zlib.crc32(test.name.encode()) % 3 == 0


TILES = "MWG=64 NWG=64 KWG=16 KWI=2 MDIMC=8 NDIMC=8 VWM=4 VWN=4 SA=1 SB=1"


def large_kernels() -> list[Source]:
    return [
        *hashcat(
            "m00000_a3-optimized",
            "m00600_a1-optimized",
            "m00900_a1-pure",
            "m01400_a1-optimized",
            "m03200-pure",
            "m06900_a1-optimized",
            "m14000_a1-pure",
            "m15400_a1-optimized",
            "m17400_a3-optimized",
        ),
        *darktable("bilateral", "demosaic_markesteijn", "denoiseprofile", "gaussian", "retouch"),
        clblast("sgemm", f"PRECISION=32 {TILES}", "GlobalToLocalA", "XgemmBody"),
        clblast("dgemm", f"PRECISION=64 {TILES}", "GlobalToLocalA", "XgemmBody"),
        clblast("hgemm", f"PRECISION=16 {TILES}", "GlobalToLocalA", "XgemmBody"),
        clblast("cgemv", "PRECISION=3232 ROUTINE_HEMV WPT1=4 UNROLL1=8 WPT2=4 VW2=2", "XgemvFastRot"),
        clblast("sinvert", "PRECISION=32 ROUTINE_INVERT", "InvertDiagonalBlock", "TripleMatMul64Part2Upper"),
        clblast("zaxpy", "PRECISION=6464 WPT=4 VW=4", "XaxpyBatched"),
        clblast("dnrm2", "PRECISION=64", "Xnrm2"),
        clblast("sim2col", "PRECISION=32", "Xim2col"),
    ]


DROPPED = (
    # piglit expects NaN or infinity where OpenCL gives something else, which its own runner does not notice.
    "builtin-float-copysign/*",
    "builtin-float-fmod/*",
    "builtin-float-pow/*",
    "fdiv-modifiers-f??/009",
    # These need a grid of fewer than three dimensions.
    "get-work-dim/00[01]",
    # The device library's vstorea_half3 writes a fourth element, and the local tests' arrays are not aligned.
    "vstorea_half-*/00[23]",
    "vstorea_half-*-local/*",
)

SUITES = [
    *for_each_processor(
        Piglit, "{}-piglit", f"piglit's OpenCL tests, executed if {SIMULATOR} names a simulator", sampled, DROPPED
    ),
    *for_each_processor(
        Kernels, "{}-kernels", "hashcat, darktable and CLBlast kernels, checked statically", large_kernels
    ),
]
