"""BPF suites. The judge is Debian's Linux 6.12, booted under QEMU with support/bpf/loader.c as its init.

A case is `MODULE:PROGRAM`. With `--only` down to one case, libbpf's warnings and the end of the
verifier's trace are left in the suite's out/console.log.
"""

from __future__ import annotations

import json
import re
import shutil
import struct
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path

from .core import CACHE, CLANG, Result, Suite, install, must, parallel, present, run, source, unpacked

SUPPORT = Path(__file__).resolve().parent.parent / "support" / "bpf"
KIT = CACHE / "bpf"  # the guest's kernel and init, and the headers that go with them
PASSED = 0x600D
SILENCE_LIMIT_S = 450  # longer than the loader gives one case
LOG_TRACE, LOG_STATS = 1, 4
# Helpers that answer with a time, a random number or the current task.
UNSTEADY_HELPERS = {f"a call to helper {n}" for n in (5, 7, 14, 35, 118, 125, 158, 160, 208)}


def extract(archive: Path, folder: Path, *paths: str) -> Path:
    """Unpack the given paths below an archive's top directory."""
    folder.mkdir(parents=True, exist_ok=True)
    must(["tar", "-xf", archive, "-C", folder, "--strip-components=1", "--wildcards", *(f"*/{path}" for path in paths)])
    return folder


def linux_source(folder: Path, *paths: str) -> Path:
    return extract(unpacked("linux-source-6.12") / "usr/src/linux-source-6.12.tar.xz", folder, *paths)


def make_kit() -> None:
    install("qemu-system-x86", "cpio", "zstd", "xz-utils", "bpftool", "gcc", "libc6-dev", "libelf-dev", "zlib1g-dev")
    if (KIT / "init").exists():
        return
    must(["apt-get", "-o", "DPkg::Lock::Timeout=600", "update"])
    package = present(re.search(r"Depends: (\S+)", must(["apt-cache", "depends", "linux-image-6.12-cloud-amd64"])))[1]
    shutil.copytree(unpacked(package) / "boot", KIT / "boot", dirs_exist_ok=True)
    # QEMU boots the bare ELF kernel sooner. The x86 boot header says where it is; a length word follows it.
    image = next((KIT / "boot").glob("vmlinuz-*")).read_bytes()
    offset, length = struct.unpack_from("<II", image, 0x248)
    start = (image[0x1F1] + 1) * 512 + offset
    (KIT / "vmlinux.zst").write_bytes(image[start : start + length - 4])
    must(["zstd", "-df", "--rm", KIT / "vmlinux.zst"])

    linux = linux_source(
        KIT / "linux",
        "tools/lib/bpf",
        "tools/include",
        "tools/arch/x86",
        "tools/testing/selftests/bpf",
        "scripts/bpf_doc.py",
    )
    tools, libbpf, include = linux / "tools/include", linux / "tools/lib/bpf", KIT / "include"
    shutil.copytree(libbpf, include / "bpf", dirs_exist_ok=True)
    (include / "bpf/bpf_helper_defs.h").write_text(
        must(["python3", linux / "scripts/bpf_doc.py", "--header", "--file", tools / "uapi/linux/bpf.h"])
    )
    (include / "vmlinux.h").write_text(
        must(["/usr/sbin/bpftool", "btf", "dump", "file", KIT / "vmlinux", "format", "c"])
    )
    must(
        [
            "gcc",
            "-O2",
            "-w",
            "-static",
            f"-I{libbpf}",
            f"-I{tools}",
            f"-I{tools}/uapi",
            SUPPORT / "loader.c",
            *libbpf.glob("*.c"),
            "-Wl,--wrap=btf__load_vmlinux_btf,--wrap=btf__free",
            "-lelf",
            "-lz",
            "-o",
            KIT / "init",
        ]
    )


@dataclass(frozen=True)
class Answer:
    """What the guest says about one case. See loader.c."""

    failure: str | None = None
    steps: int | None = None
    maps: int = 0
    value: int = 0
    effects: int = 0


def boot(objects: Path, lines: list[str]) -> list[Answer]:
    """Boot once. If the kernel dies or hangs, the answers stop with the case it was on."""
    root, console = objects / "guest", objects / "console.log"
    shutil.rmtree(root, ignore_errors=True)
    for folder in ("proc", "sys", "boot"):
        (root / folder).mkdir(parents=True)
    shutil.copy(KIT / "init", root)
    shutil.copy(next((KIT / "boot").glob("config-*")), root / "boot")
    for name in {line.split()[0] for line in lines}:
        shutil.copy(objects / name, root)
    (root / "cases").write_text("\n".join(lines))
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    must(["cpio", "-o", "-H", "newc", "-O", "../initramfs"], input=names, cwd=root)
    console.write_text("")
    guest = subprocess.Popen(
        [
            "qemu-system-x86_64",
            "-accel",
            "tcg",
            "-m",
            "2G",
            "-nodefaults",
            "-nic",
            "none",
            "-display",
            "none",
            "-no-reboot",
            "-kernel",
            KIT / "vmlinux",
            "-initrd",
            "initramfs",
            "-serial",
            f"file:{console.name}",
            "-append",
            "console=ttyS0 loglevel=0 panic=-1 oops=panic mitigations=off "
            "init_on_alloc=0 cryptomgr.notests no_timer_check",
        ],
        cwd=objects,
        stdin=subprocess.DEVNULL,
    )
    while guest.poll() is None:
        heard = console.stat().st_size
        try:
            guest.wait(SILENCE_LIMIT_S)
        except subprocess.TimeoutExpired:
            if console.stat().st_size == heard:
                guest.kill()
    text = console.read_text(errors="replace")
    if "booted" not in text:
        raise RuntimeError(f"the guest did not boot: see {console}")
    answers = [
        Answer(why) if why else Answer(None, *map(int, numbers.split()))
        for numbers, why in re.findall(r"^@(?:ok (\d+ \d+ \d+ \d+)|fail (.+))$", text, re.M)
    ]
    return [*answers, Answer("the guest's kernel stopped")][: len(lines)]


def ask_guest(objects: Path, cases: list[str], should_run: Callable[[str], bool]) -> dict[str, Answer]:
    level = LOG_STATS | (LOG_TRACE if len(cases) == 1 else 0)
    lines = [f"{case.replace(':', '.o ')} {should_run(case):d} {level}" for case in cases]
    answers: list[Answer] = []
    while len(answers) < len(lines):
        answers += boot(objects, lines[len(answers) :])
    return dict(zip(cases, answers))


def string_at(data: bytes, offset: int) -> str:
    return data[offset : data.index(0, offset)].decode(errors="replace")


def core_records(btf: bytes, ext: bytes) -> Iterator[tuple[str, str]]:
    """Each CO-RE relocation in .BTF.ext, as its section and a description that is free of type numbers."""
    header, types, types_size, strings = struct.unpack_from("<4x4I", btf)
    names, at = ["void"], header + types

    def text(offset: int) -> str:
        return string_at(btf, header + strings + offset)

    while at < header + types + types_size:
        name, count, kind = struct.unpack_from("<IHxB", btf, at)
        names.append(text(name))
        kind &= 0x1F
        at += (
            12
            + {1: 4, 3: 12, 14: 4, 17: 4}.get(kind, 0)
            + count * {4: 12, 5: 12, 6: 8, 13: 8, 15: 12, 19: 12}.get(kind, 0)
        )
    (ext_header,) = struct.unpack_from("<4xI", ext)
    start, size = struct.unpack_from("<II", ext, 24) if ext_header >= 32 else (0, 0)
    start += ext_header
    at = start + 4
    while at < start + size:
        (stride,) = struct.unpack_from("<I", ext, start)
        section, count = struct.unpack_from("<II", ext, at)
        for i in range(count):
            _, root, access, kind = struct.unpack_from("<4I", ext, at + 8 + i * stride)
            yield text(section), f"CO-RE record of kind {kind} for '{names[root]}' at {text(access)}"
        at += 8 + count * stride


class Elf:
    """The programs in a BPF object, and the things in it that no correct compiler can drop."""

    def __init__(self, path: Path):
        data = path.read_bytes()
        table, count, names = struct.unpack_from("<40xQ12xHH", data)
        headers = [struct.unpack_from("<IIQ8xQQII", data, table + 64 * i) for i in range(count)]
        bodies = [data[offset : offset + size] for _, _, _, offset, size, _, _ in headers]
        titles = [string_at(bodies[names], header[0]) for header in headers]
        code = {i for i, header in enumerate(headers) if header[2] & 4}
        symtab = titles.index(".symtab")
        symbols = [
            (string_at(bodies[headers[symtab][5]], name), info, section)
            for name, info, section in struct.iter_unpack("<IBxH16x", bodies[symtab])
        ]
        self.programs = [
            name for name, info, section in symbols if info == 0x12 and section in code and titles[section] != ".text"
        ]
        self.essentials: set[tuple[str, str]] = set()
        for i, (_, kind, *_, target) in enumerate(headers):
            if i in code:
                calls = (
                    imm
                    for op, registers, imm in struct.iter_unpack("<BB2xi", bodies[i])
                    if (op, registers) == (0x85, 0)
                )
                self.essentials |= {(titles[i], f"a call to helper {imm}") for imm in calls}
            elif kind == 9 and target in code:  # SHT_REL
                used = (symbols[index] for (index,) in struct.iter_unpack("<12xI", bodies[i]))
                self.essentials |= {
                    (titles[target], f"a use of {name}") for name, info, _ in used if info >> 4 and info & 15 != 2
                }
        if {".BTF", ".BTF.ext"} <= set(titles):
            self.essentials |= set(core_records(bodies[titles.index(".BTF")], bodies[titles.index(".BTF.ext")]))


def shortfall(ours: Path, llc: Elf) -> str | None:
    """What is wrong with an object that the kernel might not notice."""
    if not ours.exists():
        return "no object"
    try:
        missing = llc.essentials - Elf(ours).essentials
    except (struct.error, ValueError, IndexError) as error:
        return f"malformed object: {error}"
    return "section {} lacks {}".format(*min(missing)) if missing else None


def steady_answers(objects: Path, cases: list[str], llc: dict[str, Elf]) -> dict[str, Answer]:
    """llc's answers. A run counts only if it comes out the same in a second boot that goes backwards."""
    steady = {name for name, elf in llc.items() if UNSTEADY_HELPERS.isdisjoint(what for _, what in elf.essentials)}
    first = ask_guest(objects, cases, lambda case: case.split(":")[0] in steady)
    second = ask_guest(objects, [case for case in reversed(cases) if first[case].effects], lambda _: True)
    return {
        case: answer if second.get(case) == answer else replace(answer, value=0, effects=0)
        for case, answer in first.items()
    }


def verdict(case: str, answer: Answer, right: Answer) -> Result:
    if answer.failure:
        return Result(case, answer.failure)
    if answer.maps != right.maps:
        return Result(case, "map definitions differ from llc's")
    if answer.value != right.value:
        return Result(case, f"returned {answer.value}, not {right.value}")
    if answer.effects != right.effects:
        return Result(case, "the run left variables or a packet that differ from llc's")
    return Result(case, None, answer.steps)


class BpfSuite(Suite):
    """Programs that must pass the verifier and then, where they can run, do what llc's do."""

    cost_unit = "verifier steps"
    most_programs = 100  # of one object; more are thinned out evenly

    def sources(self) -> Iterable[tuple[str, Path, list[str]]]:
        """Each module's name, C file and clang flags."""
        raise NotImplementedError

    def prepare(self) -> None:
        make_kit()
        parallel(lambda job: self.emit(*job), self.sources())

    def emit(self, name: str, file: Path, flags: list[str]) -> None:
        """Write one module. A source that clang rejects leaves none."""
        run(
            [
                CLANG,
                "--target=bpfel",
                "-O2",
                "-g",
                "-emit-llvm",
                "-c",
                "-w",
                "-std=gnu11",
                *self.flags,
                *flags,
                "-D__TARGET_ARCH_x86",
                "-D__x86_64__",
                f"-DPASSED={PASSED}",
                f"-I{KIT}/include",
                f"-I{KIT}/linux/tools/include/uapi",
                "-idirafter",
                "/usr/include/x86_64-linux-gnu",
                file,
                "-o",
                self.dir / "ir" / f"{name}.bc",
            ]
        )

    def check(self, objects: Path, wanted: Callable[[str], bool]) -> list[Result]:
        llc = {path.stem: Elf(path) for path in sorted((self.dir / "llc").glob("*.o"))}
        faults: dict[str, str | None] = {}
        for name, elf in llc.items():
            programs = elf.programs[:: len(elf.programs) // self.most_programs + 1]
            cases = filter(wanted, (f"{name}:{program}" for program in programs))
            faults |= dict.fromkeys(cases, shortfall(objects / f"{name}.o", elf))
        judged = self.judge(objects, [case for case, fault in faults.items() if not fault], llc)
        return [*judged, *(Result(case, fault) for case, fault in faults.items() if fault)]

    def judge(self, objects: Path, cases: list[str], llc: dict[str, Elf]) -> list[Result]:
        stored = self.dir / "behaviour.json"
        if objects == self.dir / "llc":
            known = answers = steady_answers(objects, cases, llc)
            stored.write_text(json.dumps({case: astuple(answer) for case, answer in known.items()}))
        else:
            known = {case: Answer(*fields) for case, fields in json.loads(stored.read_text()).items()}
            answers = ask_guest(objects, cases, lambda case: known[case].effects != 0)
        return [verdict(case, answer, known[case]) for case, answer in answers.items()]


class RunSuite(BpfSuite):
    """Programs whose right answer is known without llc."""

    def expected(self, case: str) -> int:
        return PASSED

    def judge(self, objects: Path, cases: list[str], llc: dict[str, Elf]) -> list[Result]:
        answers = ask_guest(objects, cases, lambda _: True)
        return [verdict(case, answer, replace(answer, value=self.expected(case))) for case, answer in answers.items()]


class Selftests(BpfSuite):
    name = "bpf-selftests"
    about = "the kernel's BPF selftest programs, through libbpf and the verifier"
    flags = ("-mcpu=v4",)
    most_programs = 8
    # Those with no programs, those meant to be rejected, and the slowest to build or verify.
    SKIPPED = re.compile(r"^btf_(_|d)|fail|loop3|pyperf1|pyperf600(_nounroll)?$|test_verif_scale")
    # A quarter of the others are taken.
    KEPT = re.compile(
        r"core_|atomic|loop|subprog|kfunc|ksym|arena|l4lb|cls_redirect|pyperf|strobemeta|profiler|noinline|synproxy|"
        r"bpf_flow|cubic|^iters$|^exceptions$|ldsx|movsx|bswap|sdiv|gotol|fastcall|btf_decl_tag"
    )

    def sources(self) -> Iterator[tuple[str, Path, list[str]]]:
        root = KIT / "linux/tools/testing/selftests/bpf"
        for i, file in enumerate(sorted(root.glob("progs/*.c"))):
            if not self.SKIPPED.search(file.stem) and (self.KEPT.search(file.stem) or i % 4 == 0):
                yield file.stem, file, [f"-I{root}", "-DENABLE_ATOMICS_TESTS", "-fno-strict-aliasing"]


class Tools(BpfSuite):
    name = "bpf-tools"
    about = "BCC's libbpf-tools, built for Linux 5.18's types and relocated to the guest's"
    flags = ("-mcpu=v3",)

    def sources(self) -> Iterator[tuple[str, Path, list[str]]]:
        root = source("bpfcc") / "libbpf-tools"
        for file in sorted(root.glob("*.bpf.c")):
            yield file.name.removesuffix(".bpf.c"), file, [f"-I{root}/x86"]


class Torture(RunSuite):
    # Floating point, variable arguments and the C library are beyond BPF.
    UNFIT = re.compile(
        r"\b(float|double|_Complex|__complex__|va_list|\w*printf|\w*alloca?|\w*setjmp)\b"
        r"|#\s*include\s*<(stdio|stdlib|string)"
    )

    def __init__(self, name: str, cpu: str, stride: int):
        self.name, self.flags, self.stride = name, (f"-mcpu={cpu}",), stride
        self.about = f"GCC's C torture tests and CO-RE reads of kernel data, run in the guest, for -mcpu={cpu}"

    def sources(self) -> Iterator[tuple[str, Path, list[str]]]:
        yield "core_fields", SUPPORT / "core_fields.c", []
        tests = "gcc/testsuite/gcc.c-torture/execute"
        if not (KIT / "gcc" / tests).exists():
            extract(next(unpacked("gcc-12-source").glob("usr/src/gcc-12/gcc-12*.tar.xz")), KIT / "gcc", tests)
        files = [
            file
            for file in sorted((KIT / "gcc" / tests).glob("*.c"))
            if not self.UNFIT.search(file.read_text(errors="replace"))
        ]
        # Without -fno-inline most tests fold to a constant. libbpf verifies hidden functions in their callers' context.
        flags = [
            "-std=gnu89",
            "-fno-inline",
            "-fvisibility=hidden",
            "-fwrapv",
            "-Wno-int-conversion",
            "-Wno-incompatible-pointer-types",
        ]
        for file in files[:: self.stride]:
            yield file.stem, SUPPORT / "torture.c", [f'-DTEST="{file}"', *flags]


SUITES = [Selftests(), Tools(), Torture("bpf-run", "v4", 1), Torture("bpf-run-v1", "v1", 3)]
