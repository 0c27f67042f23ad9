#!/usr/bin/env python3
"""Spoils llc's assembly in ways that hardware would pass over in silence. The simulator must stop at each."""

import re

import gpu
from toolchain import Failure, argument_parser, check_all, run

MODULE = """
@shared = internal addrspace(3) global [4 x i32] undef
define amdgpu_kernel void @test(ptr addrspace(1) %out, i32 %global, i32 %local, i32 %private) {
  %stack = alloca [4 x i32], addrspace(5)
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %index = add i32 %lane, %global
  %from = getelementptr i32, ptr addrspace(1) %out, i32 %index
  %a = load i32, ptr addrspace(1) %from
  %in.shared = getelementptr i32, ptr addrspace(3) @shared, i32 %local
  store volatile i32 %a, ptr addrspace(3) %in.shared
  %b = load volatile i32, ptr addrspace(3) %in.shared
  %in.stack = getelementptr i32, ptr addrspace(5) %stack, i32 %private
  store volatile i32 %b, ptr addrspace(5) %in.stack
  %c = load volatile i32, ptr addrspace(5) %in.stack
  %d = add i32 %c, 1
  store i32 %d, ptr addrspace(1) %out
  ret void
}
"""
WAITED = "before the access that writes it has been waited for"
END = r"\ts_endpgm"
# For each: the processors, a pattern, what takes the place of its first match, the indices, and the complaint.
FAULTS = {
    "vector-wait": ("gfx", r"\ts_waitcnt vmcnt\(0\)\n", "", (1, 0, 0), WAITED),
    "scalar-wait": ("gfx", r"\ts_waitcnt lgkmcnt\(0\)\n", "", (1, 0, 0), WAITED),
    "lane-hazard": ("gfx9", END, r"v_readfirstlane_b32 s0, v0\nv_readlane_b32 s1, v0, s0\n\g<0>", (1, 0, 0), "hazard"),
    "trans-hazard": ("gfx1100", END, r"v_rcp_f32 v0, v0\nv_mov_b32 v1, v0\n\g<0>", (1, 0, 0), "hazard"),
    "clause": (
        "gfx900",
        r"\ts_load_dword",
        r"s_load_dword s8, s[4:5], 0\ns_load_dword s4, s[4:5], 0\n\g<0>",
        (1, 0, 0),
        "cannot be replayed",
    ),
    "registers": ("gfx", END, r"v_mov_b32 v100, 0\n\g<0>", (1, 0, 0), "v100 is beyond the registers"),
    "buffer": ("gfx", END, r"\g<0>", (2, 0, 0), "byte 8 of argument 0, which has 8"),
    "local": ("gfx", END, r"\g<0>", (1, 4, 0), "byte 16 of local memory, which has 16"),
    "scratch": ("gfx", END, r"\g<0>", (1, 0, 5), "scratch memory outside"),
}


def check(simulator, processor, fault, folder):
    _, pattern, replacement, indices, complaint = fault
    (folder / "module.ll").write_text(MODULE)
    text = run(*gpu.LLC, f"-mtriple={gpu.TRIPLE}", f"-mcpu={processor}", folder / "module.ll", "-o", "-")

    def launch(assembly, indices):
        (folder / "code.s").write_text(assembly)
        arguments = [{"buffer": gpu.words([0, 41])}, *({"value": gpu.words([index])} for index in indices)]
        return gpu.launch(simulator, gpu.assemble(processor, folder / "code.s"), arguments)

    if launch(text, (1, 3, 3)) != [42, 41]:
        raise Failure("the code that is not spoilt gives a wrong answer")
    try:
        launch(re.sub(pattern, replacement, text, count=1), indices)
    except Failure as failure:
        if complaint in str(failure) and "status 1" in str(failure):
            return
        raise
    raise Failure("the simulator did not stop")


def main():
    arguments = argument_parser(__doc__).parse_args()
    cases = {
        f"{name}-{processor}": (processor, fault)
        for name, fault in FAULTS.items()
        for processor in gpu.PROCESSORS
        if processor.startswith(fault[0])
    }
    check_all(lambda case, folder: check(arguments.cc, *case, folder), cases, arguments.keep)


if __name__ == "__main__":
    main()
