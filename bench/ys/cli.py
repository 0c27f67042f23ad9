"""The command line: list, prepare, check, time and simulate suites."""

from __future__ import annotations

import argparse
import json
import os
import shlex
from fnmatch import fnmatch

from . import score, simulate
from .amdgpu import SIMULATOR, GpuSuite
from .core import Suite, install


def ratio(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.3f}x"


def ratios(by_name: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.2f}x" for name, value in by_name.items())


def report_check(suite: Suite, figures: dict, show: int) -> bool:
    for kind in ("not_compiled", "failed"):
        for name, why in list(figures[kind].items())[:show]:
            print(f"  {kind.replace('_', ' ')}: {name}: {why}")
    if figures["worst_costs"]:
        print(f"  costliest: {ratios(figures['worst_costs'])}")
    print(
        f"{suite.name}: {figures['modules'] - len(figures['not_compiled'])}/{figures['modules']} compile, "
        f"{figures['cases'] - len(figures['failed'])}/{figures['cases']} pass, "
        f"size {ratio(figures['size'])}, {suite.cost_unit} {ratio(figures['cost'])} of llc -O2"
    )
    return figures["cases"] > 0 and not figures["failed"] and not figures["not_compiled"]


def report_speed(suite: Suite, figures: dict) -> bool:
    print(f"  least ahead: {ratios(figures['slowest'])}")
    print(
        f"{suite.name}: {ratio(figures['vs_O2'])} as fast as llc -O2, {ratio(figures['vs_O0'])} as fast as llc -O0, "
        f"on {figures['timed']}/{figures['modules']} modules"
    )
    return figures["timed"] == figures["modules"]


def report_simulation(suite: Suite, figures: dict) -> bool:
    for name, why in figures["failed"].items():
        print(f"  failed: {name}: {why}")
    for measure in simulate.MEASURES:
        print(f"  most {measure}: {ratios(dict(sorted(figures[measure].items(), key=lambda item: -item[1])[:5]))}")
    ours, theirs = figures["scratch"]
    means = (f"{measure} {ratio(score.geomean(figures[measure].values()))}" for measure in simulate.MEASURES)
    print(
        f"{suite.name}: {figures['modules'] - len(figures['failed'])}/{figures['modules']} run, "
        f"{figures['writing']} change a buffer, scratch {ours} bytes against {theirs}, {', '.join(means)} of llc -O2"
    )
    return figures["modules"] > 0 and not figures["failed"]


def main(suites: list[Suite]) -> int:
    parser = argparse.ArgumentParser(
        description="Measure a compiler that takes llc's flags against llc, on real programs."
    )
    parser.add_argument("action", choices=["list", "prepare", "check", "speed", "simulate"])
    parser.add_argument("suites", nargs="*", default=["*"], help="names or globs (default: all)")
    parser.add_argument("--cc", default="build/bin/cgrun", help="the compiler, with any extra flags")
    parser.add_argument("--only", default="*", help="check only the cases that match this glob")
    parser.add_argument("--show", type=int, default=10, help="how many failures to list")
    parser.add_argument("--budget", type=float, default=30, help="speed: seconds of llc -O2 time per suite")
    parser.add_argument("--json", action="store_true", help="print one JSON object per suite")
    args = parser.parse_args()
    chosen = [suite for suite in suites if any(fnmatch(suite.name, glob) for glob in args.suites)]
    if args.action == "simulate":
        chosen = [suite for suite in chosen if isinstance(suite, GpuSuite)]
        if SIMULATOR not in os.environ:
            parser.error(f"{SIMULATOR} must name a simulator")
    if not chosen:
        parser.error("no such suite")
    if args.action == "list":
        for suite in chosen:
            print(f"{suite.name:22} {suite.about}")
        return 0

    install("clang-22", "llvm-22", "lld-22", "dpkg-dev")
    compiler, good = shlex.split(args.cc), True
    for suite in chosen:
        if args.action == "prepare":
            llc = score.reference(suite)
            print(
                f"{suite.name}: {len(llc['modules'])} modules, {len(llc['cases'])} cases "
                f"({len(llc['left_out'])} more left out, as llc fails them), in {suite.dir}"
            )
            continue
        if args.action == "check":
            figures = score.check(compiler, suite, lambda case: fnmatch(case, args.only))
        elif args.action == "speed":
            figures = score.speed(compiler, suite, args.budget)
        else:
            assert isinstance(suite, GpuSuite)
            figures = simulate.simulate(compiler, suite, lambda case: fnmatch(case, args.only))
        if args.json:
            print(json.dumps({"suite": suite.name, **figures}))
        elif args.action == "check":
            good &= report_check(suite, figures, args.show)
        else:
            good &= report_speed(suite, figures) if args.action == "speed" else report_simulation(suite, figures)
    return 0 if good else 1
