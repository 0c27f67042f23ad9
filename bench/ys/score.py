"""Compile a suite with a compiler, judge the objects, and set the figures beside llc's."""

from __future__ import annotations

import json
import math
import os
import shutil
import struct
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

from .core import LLC, Result, Suite, parallel

COMPILE_LIMIT_S = 600
SHF_EXECINSTR = 4


@dataclass(frozen=True)
class Compiled:
    failure: str | None
    cpu_s: float
    code_bytes: int


def code_bytes(elf: Path) -> int:
    """The total size of an ELF file's executable sections."""
    data = elf.read_bytes()
    order = "<" if data[5] == 1 else ">"
    header, section = ("32xI10xHH", "8xI8xI") if data[4] == 1 else ("40xQ10xHH", "8xQ16xQ")
    table, stride, count = struct.unpack_from(order + header, data)
    sections = (struct.unpack_from(order + section, data, table + i * stride) for i in range(count))
    return sum(size for flags, size in sections if flags & SHF_EXECINSTR)


def compile_module(compiler: list[str], suite: Suite, module: Path, objects: Path) -> Compiled:
    """Compile one module. The time is the whole process's, user and system, over all threads."""
    output = objects / f"{module.stem}.o"
    level = [] if any(word.startswith("-O") for word in compiler) else ["-O2"]
    with tempfile.TemporaryFile() as errors:
        command = [*compiler, *level, "-filetype=obj", *suite.flags, str(module), "-o", str(output)]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=errors)
        watchdog = threading.Timer(COMPILE_LIMIT_S, process.kill)
        watchdog.start()
        _, status, usage = os.wait4(process.pid, 0)
        watchdog.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        message = errors.readline().decode(errors="replace").strip()
    seconds = usage.ru_utime + usage.ru_stime
    if process.returncode == 0:
        try:
            return Compiled(None, seconds, code_bytes(output))
        except (OSError, IndexError, struct.error):
            message = "no whole ELF file was written"
    output.unlink(missing_ok=True)
    return Compiled(f"status {process.returncode}: {message[:200]}", seconds, 0)


def build(compiler: list[str], suite: Suite, modules: list[Path], objects: Path) -> dict[str, Compiled]:
    shutil.rmtree(objects, ignore_errors=True)
    objects.mkdir(parents=True)
    done = parallel(lambda module: compile_module(compiler, suite, module, objects), modules)
    return {module.stem: compiled for module, compiled in zip(modules, done)}


def reference(suite: Suite) -> dict:
    """Prepare the suite and score llc on it, once."""
    stored = suite.dir / "reference.json"
    if not stored.exists():
        started = time.monotonic()
        (suite.dir / "ir").mkdir(parents=True, exist_ok=True)
        suite.prepare()
        compiled = build([LLC], suite, suite.modules(), suite.dir / "llc")
        results = suite.check(suite.dir / "llc", lambda _: True)
        stored.write_text(
            json.dumps(
                {
                    "modules": {name: asdict(c) for name, c in compiled.items() if not c.failure},
                    "cases": {r.case: r.cost for r in results if not r.failure},
                    "left_out": {r.case: r.failure for r in results if r.failure},
                    "prepared_in_s": round(time.monotonic() - started),
                },
                indent=1,
            )
        )
    return json.loads(stored.read_text())


def geomean(ratios: Iterable[float]) -> float | None:
    logs = [math.log(ratio) for ratio in ratios]
    return math.exp(sum(logs) / len(logs)) if logs else None


def check(compiler: list[str], suite: Suite, wanted: Callable[[str], bool]) -> dict:
    """Failures, code size and cost against llc -O2. A case that `check` omits counts as failed."""
    llc = reference(suite)
    objects = suite.dir / "out"
    cases = [case for case in llc["cases"] if wanted(case)]
    needed = (
        llc["modules"] if len(cases) == len(llc["cases"]) else {name for case in cases for name in suite.needs(case)}
    )
    modules = [m for m in suite.modules() if m.stem in needed]
    compiled = build(compiler, suite, modules, objects)
    judged = {r.case: r for r in suite.check(objects, set(cases).__contains__)}
    results = [judged.get(case, Result(case, "not judged")) for case in cases]
    built = [name for name, c in compiled.items() if not c.failure]
    llc_bytes = sum(llc["modules"][name]["code_bytes"] for name in built)
    costs = {
        r.case: r.cost / llc["cases"][r.case] for r in results if not r.failure and r.cost and llc["cases"][r.case]
    }
    return {
        "modules": len(modules),
        "not_compiled": {name: c.failure for name, c in compiled.items() if c.failure},
        "cases": len(cases),
        "failed": {r.case: r.failure for r in results if r.failure},
        "size": sum(compiled[name].code_bytes for name in built) / llc_bytes if llc_bytes else None,
        "cost": geomean(costs.values()),
        "worst_costs": dict(sorted(costs.items(), key=lambda item: -item[1])[:5]),
    }


def speed(compiler: list[str], suite: Suite, budget_s: float) -> dict:
    """CPU time against llc -O2 and -O0, measured in turn on the same modules.

    Modules are spread evenly over the suite's range of sizes, as many as llc gets through in `budget_s`.
    """
    known = reference(suite)["modules"]
    modules = sorted((m for m in suite.modules() if m.stem in known), key=lambda m: known[m.stem]["cpu_s"])
    step = max(1, math.ceil(sum(known[m.stem]["cpu_s"] for m in modules) / budget_s))
    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        for module in modules[step // 2 :: step]:
            ours, o2, o0 = (compile_module(c, suite, module, Path(scratch)) for c in (compiler, [LLC], [LLC, "-O0"]))
            rows[module.stem] = ours, o2, o0
    timed = {name: row for name, row in rows.items() if not row[0].failure}

    def speedup(column: int) -> float | None:
        pairs = [(row[0].cpu_s, row[column].cpu_s) for row in timed.values() if not row[column].failure]
        return sum(theirs for _, theirs in pairs) / sum(ours for ours, _ in pairs) if pairs else None

    slowest = sorted(
        ((name, o2.cpu_s / max(ours.cpu_s, 1e-4)) for name, (ours, o2, _) in timed.items()), key=lambda item: item[1]
    )
    return {
        "modules": len(rows),
        "timed": len(timed),
        "vs_O2": speedup(1),
        "vs_O0": speedup(2),
        "slowest": dict(slowest[:3]),
    }
