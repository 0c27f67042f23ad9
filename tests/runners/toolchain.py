"""What the runners share: their arguments, and the commands that build and run a program."""

import argparse
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
FULL = bool(os.environ.get("CODEGEN_FULL_TESTS"))


@dataclass(frozen=True)
class InstructionSet:
    triple: str
    flags: tuple[str, ...]

    @property
    def clang(self):
        return ["clang-22", f"--target={self.triple}", *self.flags]

    def adapt(self, made):
        """Code for a Cortex-M can call Linux's libraries once it no longer says what it is for."""
        if "none" in self.triple:
            run("llvm-objcopy-22", "--remove-section=.ARM.attributes", made)


A32 = InstructionSet("armv7a-linux-gnueabihf", ("-mfpu=vfpv3-d16",))
THUMB2 = InstructionSet("thumbv7a-linux-gnueabihf", ("-mthumb", "-mfpu=vfpv3-d16"))
ARMV6 = InstructionSet("armv6k-linux-gnueabihf", ("-mfpu=vfpv2",))
LINUX_HEADERS = "-isystem", "/usr/arm-linux-gnueabihf/include", "-D__ARM_PCS_VFP"
# It passes floats in core registers, so it cannot pass any to those libraries.
THUMB1 = InstructionSet("thumbv6m-none-eabi", LINUX_HEADERS)
TRIPLE, CLANG = A32.triple, A32.clang
GCC = "arm-linux-gnueabihf-gcc"
# This processor faults on NEON and on division, which the flags above do not allow.
QEMU = ["qemu-arm", "-cpu", "cortex-a8,neon=off", "-L", "/usr/arm-linux-gnueabihf"]
# The kernel's headers want the host's asm/ folder, which clang does not search for BPF.
HOST_HEADERS = f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}"
BPF_CLANG = ["clang-22", "-O2", "-g", "-emit-llvm", "-c", "-idirafter", HOST_HEADERS]
BPF_SOURCES = sorted([*TESTS.glob("bpf/*.c"), *TESTS.parent.glob("examples/*.bpf.c")])
# Goes before a compiler, so that one which loops fails its test and does not take the machine's memory.
BOUNDED = ["prlimit", f"--as={4 << 30}"]


class Failure(Exception):
    pass


def run(*command, timeout=120, **options):
    """Returns what a command prints. It has to succeed."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        raise Failure(f"{shlex.join(words)}\ndid not finish in {timeout} s") from None
    if done.returncode:
        raise Failure(f"{shlex.join(words)}\nstatus {done.returncode}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cc", default=str(TESTS.parent / "build/bin/cgrun"), help="the compiler under test")
    parser.add_argument("--keep", type=Path, help="a folder for the intermediate files, which are otherwise removed")
    return parser


def is_llc(compiler):
    """`--cc llc-22` checks a test itself, less what only cgrun promises."""
    return Path(compiler).name.startswith("llc")


def verify_flags(compiler):
    return [] if is_llc(compiler) else ["--verify"]


def check_all(check, cases, keep):
    """Calls check(case, folder) for each named case, reports those that fail, and exits."""

    def attempt(name):
        with tempfile.TemporaryDirectory() as scratch:
            folder = keep.resolve() / name if keep else Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            try:
                check(cases[name], folder)
            except Failure as failure:
                print(f"FAILED {name}: {failure}", flush=True)
                return False
        return True

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed = sum(pool.map(attempt, cases))
    print(f"{passed} of {len(cases)} passed")
    sys.exit(0 if cases and passed == len(cases) else 1)
