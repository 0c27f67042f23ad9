"""Run a compiler's GPU code and llc's on the simulator: compare their buffers, and what each costs."""

from __future__ import annotations

import json
import math
import os
import shlex
import struct
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from . import launches, score
from .amdgpu import SIMULATOR, GpuSuite, Launched, Piglit, Wrong, metadata, output, require
from .core import LLC, cached, parallel

# These turn off the encodings that the simulator does not know.
SIMULATED_LLC = [LLC, "-amdgpu-sdwa-peephole=0", "-amdgpu-enable-vopd=0", "-mattr=-real-true16"]
# Compilers may fuse and divide differently, so floats have a relative tolerance.
TOLERANCES = {"e": 1e-2, "f": 1e-4, "d": 1e-12}
MEASURES = ("instructions", "cycles")


@dataclass(frozen=True)
class Request:
    launch: dict
    arguments: Sequence[launches.Argument]


@dataclass(frozen=True)
class Outcome:
    ratios: dict[str, float]
    scratch: tuple[int, int]  # ours and llc's
    writes: bool


def requests(suite: GpuSuite) -> dict[str, list[Request]]:
    if isinstance(suite, Launched):
        stored = {m.stem: [json.loads(path.read_text()) for path in suite.launches(m.stem)] for m in suite.modules()}
        return {name: [Request(launch, []) for launch in found] for name, found in stored.items() if found}
    return {
        name: [Request(launch.json(), launch.typed_arguments()) for launch in found]
        for name, found in launches.by_module().items()
    }


def compare(request: Request, ours: dict, theirs: dict) -> None:
    """A suite that has right answers of its own describes no arguments; `check` compares its buffers."""
    for number, (argument, *sides) in enumerate(zip(request.arguments, ours["buffers"], theirs["buffers"])):
        if sides[0] == sides[1]:
            continue
        tolerance = TOLERANCES.get(argument.format, 0)
        elements = zip(*(struct.iter_unpack(f"<{argument.format}", bytes.fromhex(side)) for side in sides))
        for index, ((got,), (wanted,)) in enumerate(elements):
            require(
                index in argument.undefined or math.isclose(got, wanted, rel_tol=tolerance, abs_tol=tolerance),
                f"{request.launch['kernel']}: argument {number}, element {index} is {got}, not {wanted}",
            )


def scratch_bytes(elf: Path) -> int:
    return sum(int(kernel["private_segment_fixed_size"]) for kernel in metadata(elf).values())


def link(compiler: list[str], suite: GpuSuite, name: str, folder: Path) -> Path:
    compiled = score.compile_module(compiler, suite, suite.dir / "ir" / f"{name}.bc", folder)
    require(not compiled.failure, str(compiled.failure))
    output("ld.lld-22", "-shared", "--threads=1", folder / f"{name}.o", "-o", folder / "code.hsaco")
    return folder / "code.hsaco"


def launch(code: Path, request: dict, folder: Path) -> dict:
    (folder / "launch.json").write_text(json.dumps(request))
    return json.loads(output(*shlex.split(os.environ[SIMULATOR]), code, folder / "launch.json"))


def run_module(compiler: list[str], suite: GpuSuite, name: str, asked: list[Request]) -> Outcome:
    def fill(folder: Path) -> None:
        link(SIMULATED_LLC, suite, name, folder)

    totals = {measure: [0, 0] for measure in MEASURES}
    writes = False
    with tempfile.TemporaryDirectory() as scratch:
        codes = link(compiler, suite, name, Path(scratch)), cached(suite.dir / "simulated" / name, fill) / "code.hsaco"
        for request in asked:
            # Neither llc's code nor some of piglit's programs pass the strictest checks.
            ours = launch(codes[0], {**request.launch, "strict": not isinstance(suite, Piglit)}, Path(scratch))
            theirs = launch(codes[1], request.launch, Path(scratch))
            compare(request, ours, theirs)
            writes |= theirs["buffers"] != [argument.get("buffer") for argument in request.launch["args"]]
            for measure, total in totals.items():
                total[:] = total[0] + ours[measure], total[1] + theirs[measure]
        sizes = scratch_bytes(codes[0]), scratch_bytes(suite.dir / "llc" / f"{name}.o")
    return Outcome({measure: total[0] / total[1] for measure, total in totals.items()}, sizes, writes)


def simulate(compiler: list[str], suite: GpuSuite, wanted: Callable[[str], bool]) -> dict:
    """Scratch is a ratio of totals, as most kernels have none. The others are geometric means over modules."""
    score.reference(suite)
    chosen = {name: asked for name, asked in requests(suite).items() if wanted(name)}

    def attempt(name: str) -> Outcome | str:
        try:
            return run_module(compiler, suite, name, chosen[name])
        except Wrong as why:
            return str(why)

    results = dict(zip(chosen, parallel(attempt, chosen)))
    done = {name: outcome for name, outcome in results.items() if isinstance(outcome, Outcome)}
    return {
        "modules": len(chosen),
        "failed": {name: why for name, why in results.items() if isinstance(why, str)},
        "writing": sum(outcome.writes for outcome in done.values()),
        "scratch": [sum(outcome.scratch[side] for outcome in done.values()) for side in (0, 1)],
        **{measure: {name: outcome.ratios[measure] for name, outcome in done.items()} for measure in MEASURES},
    }
