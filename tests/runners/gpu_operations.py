#!/usr/bin/env python3
"""Runs the cases of operations.py on the simulator, on the vector unit and on the scalar unit."""

import random

import gpu
from operations import Case, module
from toolchain import FULL, Failure, argument_parser, check_all, run


def word_count(case):
    return case.width // 32 + 1


def kernel(cases, are_uniform):
    """A function's parameters are per lane. What it loads from constant memory is uniform."""
    functions, calls, offset = [], [], 0
    for i, case in enumerate(cases):
        t, stored = f"i{case.width}", f"i{32 * word_count(case)}"
        body = case.body.replace("align 8\n", "align 8, addrspace(5)\n", 1).replace("ptr %", "ptr addrspace(5) %")
        parameters, arguments = ([], []) if are_uniform else (case.parameters, case.arguments)
        for k, argument in enumerate(case.arguments if are_uniform else []):
            functions.append(f"@k{i}.{k} = internal addrspace(4) constant {argument}, align 32")
            body = f"%p{k} = load {argument.split()[0]}, ptr addrspace(4) @k{i}.{k}, align 32\n{body}"
        functions.append(f"define internal {t} @f{i}({', '.join(parameters)}) noinline {{\n{body}\nret {t} %r\n}}")
        calls.append(f"%r{i} = call {t} @f{i}({', '.join(arguments)})\n%w{i} = zext {t} %r{i} to {stored}")
        calls.append(f"%at{i} = getelementptr i32, ptr addrspace(1) %out, i32 {offset}")
        calls.append(f"store {stored} %w{i}, ptr addrspace(1) %at{i}, align 4")
        offset += word_count(case)
    test = ["define amdgpu_kernel void @test(ptr addrspace(1) %out) {", *calls, "ret void", "}"]
    return "\n".join([*functions, *test, ""])


def check(compiler, seed, folder):
    rng = random.Random(seed)
    cases = [Case(rng) for _ in range(400)]
    (folder / "host.ll").write_text(module(cases))
    expected = [[int(word, 16) for word in line.split()] for line in run("lli-22", folder / "host.ll").splitlines()]
    out = [{"buffer": gpu.words([0] * sum(map(word_count, cases)))}]
    for are_uniform in (False, True):
        (folder / "cases.ll").write_text(kernel(cases, are_uniform))
        run("llvm-as-22", folder / "cases.ll", "-o", folder / "cases.bc")
        for processor, level in zip(gpu.PROCESSORS, rng.sample(["-O2", "-O0"], 2)):
            code = gpu.build([compiler, level, "--verify"], processor, folder / "cases.bc", folder / "cases.o")
            results = iter(gpu.launch(compiler, code, out))
            for case, right in zip(cases, expected, strict=True):
                if (ours := [next(results) for _ in right]) != right:
                    where = f"{processor} {level}{', uniform' * are_uniform}"
                    raise Failure(f"{where}: {case.body}\nof {case.arguments}\ngives {ours}, not {right}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=40 if FULL else 4)
    arguments = parser.parse_args()
    seeds = {f"seed-{seed}": seed for seed in range(arguments.seeds)}
    check_all(lambda seed, folder: check(arguments.cc, seed, folder), seeds, arguments.keep)


if __name__ == "__main__":
    main()
