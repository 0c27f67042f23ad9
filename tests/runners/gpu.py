"""What the AMDGPU runners share: building a code object, and launching it on the simulator."""

import json
import struct

from toolchain import BOUNDED, run

PROCESSORS = ["gfx900", "gfx1100"]
TRIPLE = "amdgcn-amd-amdhsa"
# The simulator knows only the encodings that cgrun writes.
LLC = ["llc-22", "-amdgpu-sdwa-peephole=0", "-amdgpu-enable-vopd=0", "-mattr=-real-true16"]
FEW_REGISTERS = ["--scalar-registers=24", "--vector-registers=12"]


def words(values):
    return struct.pack(f"<{len(values)}I", *values).hex()


def unpack(text):
    return [word for (word,) in struct.iter_unpack("<I", bytes.fromhex(text))]


def link(path):
    run("ld.lld-22", "-shared", "--threads=1", path, "-o", path.with_suffix(".hsaco"))
    return path.with_suffix(".hsaco")


def build(compiler, processor, module, output):
    run(*BOUNDED, *compiler, f"-mtriple={TRIPLE}", f"-mcpu={processor}", "-filetype=obj", module, "-o", output)
    return link(output)


def assemble(processor, source):
    flags = [f"-triple={TRIPLE}", f"-mcpu={processor}", "-mattr=-real-true16", "-filetype=obj"]
    run("llvm-mc-22", *flags, source, "-o", source.with_suffix(".o"))
    return link(source.with_suffix(".o"))


def launch(simulator, code, arguments, items=1, group=1, strict=True):
    """Runs the kernel `test`, and returns the words of its first buffer."""
    request = {"kernel": "test", "global_size": [items, 1, 1], "local_size": [group, 1, 1], "strict": strict}
    code.with_suffix(".json").write_text(json.dumps({**request, "args": arguments}))
    return unpack(json.loads(run(simulator, "--launch", code, code.with_suffix(".json")))["buffers"][0])
