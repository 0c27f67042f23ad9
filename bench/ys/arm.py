"""32-bit ARM suites: real programs, linked and run under QEMU."""

from __future__ import annotations

import json
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .core import CACHE, CLANG, Result, Suite, cached, install, must, parallel, run, source, unpacked

SUPPORT = Path(__file__).resolve().parent.parent / "support" / "arm"
GCC = "arm-linux-gnueabihf-gcc"
LINUX = "--target=armv7a-linux-gnueabihf"
A32 = (LINUX, "-marm", "-mfpu=vfpv3-d16")
PIC = ("-relocation-model=pic",)
RUN_LIMIT_S = 20
# Runs "$@" with its output in the file $0, so that a runaway program fills neither memory nor disk.
BOUNDED = ("sh", "-c", 'ulimit -c 0; ulimit -f 65536; exec "$@" >"$0" </dev/null')


@dataclass(frozen=True)
class Program:
    """An executable and its cases: one per workload (name: arguments), or else one without arguments."""

    name: str
    sources: Sequence[Path]
    cflags: Sequence[str] = ()
    workloads: Mapping[str, Sequence[object]] = field(default_factory=dict)

    def module(self, file: Path) -> str:
        return self.name if len(self.sources) == 1 else f"{self.name}-{file.stem}"

    def cases(self) -> dict[str, list[str]]:
        return {f"{self.name}-{name}": list(map(str, args)) for name, args in self.workloads.items()} or {self.name: []}


def failure(step: str, done: subprocess.CompletedProcess) -> str | None:
    if not done.returncode:
        return None
    status = signal.strsignal(-done.returncode) if done.returncode < 0 else f"status {done.returncode}"
    message = " ".join(done.stderr[max(0, done.stderr.lower().find("error")) :].split())
    return f"{step}: {status}: {message[:200]}"


class SelfChecking(Suite):
    """Programs that pass by exiting with status 0. Each is linked as `objects / "NAME.elf"`."""

    packages: tuple[str, ...] = ("gcc", "g++-arm-linux-gnueabihf", "make", "qemu-user", "xz-utils")
    cflags: tuple[str, ...] = ()
    ldflags: tuple[str, ...] = ()
    cpu = "cortex-a8"

    def programs(self) -> list[Program]:
        raise NotImplementedError

    def clang(self) -> list[object]:
        return [CLANG, "-O2", "-w", *self.cflags]

    def link(self, inputs: Sequence[object], executable: Path) -> subprocess.CompletedProcess:
        return run([GCC, *inputs, *self.ldflags, "-lm", "-o", executable])

    def emulator(self) -> list[object]:
        return ["qemu-arm", "-cpu", self.cpu, "-L", "/usr/arm-linux-gnueabihf", "-seed", 1]

    def execute(self, executable: Path, args: Sequence[str], output: Path) -> subprocess.CompletedProcess:
        command = [*BOUNDED, output, *self.emulator(), executable, *args]
        return run(command, RUN_LIMIT_S, cwd=executable.parent, env={})

    def judge(self, case: str, done: subprocess.CompletedProcess, output: Path) -> Result:
        return Result(case, failure("run", done))

    def prepare(self) -> None:
        install(*self.packages)
        self.emit(self.programs())

    def emit(self, programs: list[Program]) -> list[Program]:
        """Write the IR and the list of cases, and return the programs that clang accepts."""

        def bitcode(program: Program, file: Path) -> Path:
            return self.dir / "ir" / f"{program.module(file)}.bc"

        def translate(program: Program, file: Path) -> str | None:
            return failure(
                "clang", run([*self.clang(), *program.cflags, "-emit-llvm", "-c", file, "-o", bitcode(program, file)])
            )

        units = [(program, file) for program in programs for file in program.sources]
        errors = parallel(lambda unit: translate(*unit), units)
        rejected = {program.name: error for (program, _), error in zip(units, errors) if error}
        for program, file in units:
            if program.name in rejected:
                bitcode(program, file).unlink(missing_ok=True)
        kept = [program for program in programs if program.name not in rejected]
        manifest = {p.name: {"modules": [p.module(file) for file in p.sources], "cases": p.cases()} for p in kept}
        (self.dir / "programs.json").write_text(json.dumps(manifest, indent=1))
        (self.dir / "rejected.json").write_text(json.dumps(rejected, indent=1))
        return kept

    def needs(self, case: str) -> list[str]:
        programs = json.loads((self.dir / "programs.json").read_text())
        return next(program["modules"] for program in programs.values() if case in program["cases"])

    def check(self, objects: Path, wanted: Callable[[str], bool]) -> list[Result]:
        programs = json.loads((self.dir / "programs.json").read_text())
        cases = [(name, case) for name, program in programs.items() for case in program["cases"] if wanted(case)]

        def link(name: str) -> str | None:
            inputs = [objects / f"{module}.o" for module in programs[name]["modules"]]
            missing = next((f"no {file.name}" for file in inputs if not file.exists()), None)
            return missing or failure("link", self.link(inputs, objects / f"{name}.elf"))

        def attempt(name: str, case: str) -> Result:
            if unlinked[name]:
                return Result(case, unlinked[name])
            output = objects / f"{case}.out"
            return self.judge(
                case, self.execute(objects / f"{name}.elf", programs[name]["cases"][case], output), output
            )

        names = list({name: None for name, _ in cases})
        unlinked = dict(zip(names, parallel(link, names)))
        return parallel(lambda pair: attempt(*pair), cases)


class Compared(SelfChecking):
    """Programs that must also print what a gcc -O0 build prints. Their executed instructions are counted."""

    def expected(self, case: str) -> Path:
        """The gcc build's output. A program's later workloads may take it as their input."""
        return self.dir / "expected" / f"{case}.out"

    def emulator(self) -> list[object]:
        return [*super().emulator(), "-plugin", self.dir / "count.so", "-0", "program"]

    def prepare(self) -> None:
        def record(program: Program) -> None:
            executable = self.dir / "expected" / f"{program.name}.elf"
            self.link(["-w", *program.cflags, *program.sources], executable).check_returncode()
            for case, args in program.cases().items():
                self.execute(executable, args, self.expected(case)).check_returncode()

        install(*self.packages)
        must(["gcc", "-O2", "-shared", "-fPIC", SUPPORT / "count.c", "-o", self.dir / "count.so"])
        (self.dir / "expected").mkdir(exist_ok=True)
        parallel(record, self.emit(self.programs()))

    def judge(self, case: str, done: subprocess.CompletedProcess, output: Path) -> Result:
        if done.returncode:
            return super().judge(case, done, output)
        if output.read_bytes() != self.expected(case).read_bytes():
            return Result(case, f"{output} differs from {self.expected(case)}")
        return Result(case, cost=int(done.stderr.split()[-1]))


def files(folder: Path, patterns: str, but: str = "") -> list[Path]:
    """The files that match the space-separated patterns, less the names in `but`."""
    return [
        file for pattern in patterns.split() for file in sorted(folder.glob(pattern)) if file.name not in but.split()
    ]


def samples() -> tuple[Path, Path]:
    """A large and a small file to compress."""
    return source("bzip2") / "manual.ps", source("bzip2") / "sample2.ref"


def lua(scratch: Path) -> Program:
    (scratch / "lua5.4-deb-multiarch.h").touch()  # Debian's luaconf.h includes it.
    script = shutil.copyfile(SUPPORT / "workloads.lua", scratch / "workloads.lua")  # The cache may outlive this tree.
    cflags = [
        f"-I{scratch}",
        '-DDEB_HOST_MULTIARCH=""',
        "-DLUA_USE_POSIX",
        "-Dluai_makeseed(L)=1",
        "-Dl_randomizePivot()=0",
    ]
    workloads = {name: [script, name] for name in ("sort", "strings", "floats", "objects", "control")}
    return Program("lua", files(source("lua5.4") / "src", "*.c", but="luac.c"), cflags, workloads)


def sqlite() -> Program:
    tree = source("sqlite3")

    def amalgamate(folder: Path) -> None:
        install("tcl")
        must([tree / "configure"], cwd=folder)
        must(["make", "sqlite3.c"], cwd=folder)
        # speedtest1 prints how long each step took, so its clock is stopped.
        speedtest = (tree / "test" / "speedtest1.c").read_text()
        (folder / "speedtest1.c").write_text(speedtest.replace("speedtest1_timestamp()", "0"))

    folder = cached(CACHE / "sqlite-amalgamation", amalgamate)
    sizes = {"main": 2, "cte": 1, "orm": 2, "fp": 1, "rtree": 1}
    workloads = {name: ["--memdb", "--verify", "--testset", name, "--size", size] for name, size in sizes.items()}
    return Program(
        "sqlite",
        files(folder, "sqlite3.c speedtest1.c"),
        ["-DSQLITE_OMIT_RANDOMNESS", "-DSQLITE_ENABLE_RTREE"],
        workloads,
    )


def stb() -> Program:
    photo = source("sqlite3") / "art" / "sqlite370.jpg"
    font = unpacked("fonts-dejavu-core") / "usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf"
    sound = unpacked("sound-theme-freedesktop") / "usr/share/sounds/freedesktop/stereo/phone-incoming-call.oga"
    inputs = {"jpeg": photo, "resize": photo, "font": font, "vorbis": sound}
    cflags = [f"-I{unpacked('libstb-dev')}/usr/include/stb"]
    return Program("stb", [SUPPORT / "stb.c"], cflags, {name: [name, file] for name, file in inputs.items()})


class Thumb2Apps(Compared):
    name = "thumb2-apps"
    about = "Lua, zlib, bzip2, lz4 and stb as Thumb-2 with NEON and debug info, PIC"
    cflags: tuple[str, ...] = (LINUX, "-mthumb", "-mfpu=neon", "-fPIC", "-g")
    flags = PIC

    def programs(self) -> list[Program]:
        zlib, bzip2, lz4 = map(source, ("zlib", "bzip2", "lz4"))
        large, small = samples()
        return [
            lua(self.dir),
            stb(),
            Program(
                "zlib",
                files(zlib, "*.c test/minigzip.c"),
                [f"-I{zlib}", "-DHAVE_UNISTD_H"],
                {
                    "fast": ["-c", "-1", large],
                    "best": ["-c", "-9", small],
                    "inflate": ["-c", "-d", self.expected("zlib-fast")],
                },
            ),
            Program(
                "bzip2",
                files(bzip2, "b*.c *compress.c *table.c huffman.c", but="bzip2recover.c"),
                [],
                {
                    "compress": ["-c", small],
                    "repetitive": ["-c", bzip2 / "sample3.ref"],
                    "decompress": ["-dc", self.expected("bzip2-compress")],
                },
            ),
            Program(
                "lz4",
                files(lz4, "lib/*.c programs/*.c", but="lz4file.c"),
                [f"-I{lz4}/lib"],
                {
                    "fast": ["-qc", "-1", large],
                    "best": ["-qc", "-10", small],
                    "decompress": ["-qdc", self.expected("lz4-fast")],
                },
            ),
        ]


class ArmApps(Thumb2Apps):
    name = "arm-apps"
    about = "SQLite, Lua, zlib, bzip2, lz4 and stb as A32 with VFPv3-D16, PIC"
    cflags: tuple[str, ...] = (*A32, "-fPIC")
    cpu = "cortex-a8,neon=off"  # Faults on NEON and on sdiv and udiv.

    def programs(self) -> list[Program]:
        return [sqlite(), *super().programs()]


def gcc_tests(folder: str) -> Path:
    """A folder of gcc's test suite."""

    def extract(target: Path) -> None:
        (archive,) = unpacked("gcc-12-source").glob("usr/src/gcc-12/gcc-*.tar.xz")
        parts = (
            "gcc.c-torture/execute",
            "gcc.target/aarch64/advsimd-intrinsics",
            "gcc.dg/atomic",
            "g++.dg/eh",
            "g++.dg/rtti",
            "g++.dg/tls",
            "g++.old-deja/g++.eh",
        )
        must(
            [
                "tar",
                "-xf",
                archive,
                "-C",
                target,
                "--strip-components=3",
                "--wildcards",
                *(f"*/gcc/testsuite/{p}" for p in parts),
            ]
        )

    return cached(CACHE / "gcc-testsuite", extract) / folder


def text(file: Path) -> str:
    return file.read_text(errors="replace")


def dejagnu(tests: Iterable[Path], prefix: str = "", *cflags: str) -> list[Program]:
    """One program per gcc test, with those of its own options that change what the source means."""
    meaningful = r"-std=[\w+]+|-fwrapv|-fgnu89-inline|-fno-strict-(?:aliasing|overflow)|-ffast-math"

    def program(file: Path) -> Program:
        options = re.findall(meaningful, " ".join(re.findall(r"dg-(?:additional-)?options.*", text(file))))
        others = [file.with_name(name) for name in re.findall(r'dg-additional-sources "(\S+)"', text(file))]
        return Program(prefix + file.stem, [file, *others], [*cflags, *options])

    return [program(file) for file in tests]


class Torture(SelfChecking):
    name = "arm-torture"
    about = "gcc's C torture tests as A32 with VFPv3-D16, not PIC"
    cflags: tuple[str, ...] = (*A32, "-fno-pic")
    ldflags: tuple[str, ...] = ("-no-pie", "-fuse-ld=gold")  # gold takes half of GNU ld's time.
    cpu = "cortex-r5f"  # Faults on NEON and on d16-d31.
    share = slice(None)

    def programs(self) -> list[Program]:
        # With inlining, clang reduces three in ten of these to a main that only returns.
        cflags = ["-fno-inline", "-std=gnu89"]
        cflags += [f"-Wno-error={name}" for name in ("int-conversion", "incompatible-pointer-types", "return-mismatch")]
        folder = gcc_tests("gcc.c-torture/execute")
        return (dejagnu(files(folder, "*.c"), "", *cflags) + dejagnu(files(folder, "ieee/*.c"), "ieee-", *cflags))[
            self.share
        ]


class UnoptimisedTorture(Torture):
    name = "arm-O0-torture"
    about = "a quarter of the torture tests as clang -O0 -g makes them (allocas, optnone), A32, PIE"
    cflags: tuple[str, ...] = (*A32, "-fPIE", "-O0", "-g")
    flags = PIC
    ldflags: tuple[str, ...] = ()
    share = slice(1, None, 4)


class BareTorture(Torture):
    """The torture tests with newlib, on one of QEMU's Cortex-M boards."""

    packages: tuple[str, ...] = ("qemu-system-arm", "xz-utils")
    multilib: str
    board: tuple[str, ...]
    vectors = 0
    ram: int

    def clang(self) -> list[object]:
        return [*super().clang(), "-isystem", unpacked("libnewlib-dev") / "usr/include/newlib"]

    def prepare(self) -> None:
        must([*self.clang(), "-c", SUPPORT / "start.c", "-o", self.dir / "start.o"])
        for package in ("libnewlib-arm-none-eabi", "gcc-arm-none-eabi"):
            for library in unpacked(package).glob(f"**/thumb/{self.multilib}/lib*.a"):
                (self.dir / library.name).unlink(missing_ok=True)
                (self.dir / library.name).symlink_to(library)
        super().prepare()

    def link(self, inputs: Sequence[object], executable: Path) -> subprocess.CompletedProcess:
        memory = f"--defsym=VECTORS={self.vectors}", f"--defsym=RAM={self.ram}", "-T", SUPPORT / "board.ld"
        libraries = "-L", self.dir, "-lm", "-lc", "-lnosys", "-lgcc"
        return run(["ld.lld-22", "-S", *memory, self.dir / "start.o", *inputs, *libraries, "-o", executable])

    def emulator(self) -> list[object]:
        # qemu-arm 7.2 cannot start an M-profile CPU.
        return ["qemu-system-arm", "-M", *self.board, "-nodefaults", "-display", "none", "-semihosting", "-kernel"]


class Thumb1Torture(BareTorture):
    name = "thumb1-torture"
    about = "a third of the torture tests for ARMv6-M with soft float, on a bare Cortex-M0"
    cflags: tuple[str, ...] = ("--target=thumbv6m-none-eabi",)
    share = slice(0, None, 3)
    multilib = "v6-m/nofp"
    board = "microbit", "-global", f"nrf51-soc.sram-size={16 << 20}"  # Faults on Thumb-2 and on unaligned accesses.
    ram = 0x20000000

    def link(self, inputs: Sequence[object], executable: Path) -> subprocess.CompletedProcess:
        listing = run(["llvm-objdump-22", "-d", "--triple=thumbv7m", *inputs]).stdout
        if found := re.search(r"\t(cbn?z|it[te]*)\t", listing):  # The Thumb-2 that QEMU's Cortex-M0 lets through.
            return subprocess.CompletedProcess([], 1, "", f"ARMv6-M has no {found[1]} instruction")
        return super().link(inputs, executable)


class CortexM4Torture(BareTorture):
    name = "thumb-m4f-torture"
    about = "another third of them for ARMv7E-M with a single-precision unit, on a bare Cortex-M4F"
    cflags: tuple[str, ...] = ("--target=thumbv7em-none-eabihf", "-mcpu=cortex-m4")
    share = slice(1, None, 3)
    multilib = "v7e-m+fp/hard"
    board = ("mps2-an386",)
    ram = 0x21000000


class CortexM33Torture(BareTorture):
    name = "thumb-m33-torture"
    about = "the last third for ARMv8-M with softfp, at -Os, on a bare Cortex-M33"
    cflags: tuple[str, ...] = ("--target=thumbv8m.main-none-eabi", "-mcpu=cortex-m33", "-mfloat-abi=softfp", "-Os")
    share = slice(2, None, 3)
    multilib = "v8-m.main+fp/softfp"
    board = ("mps2-an505",)
    vectors = 0x10000000
    ram = 0x80000000


class Cxx(SelfChecking):
    name = "arm-cxx"
    about = "exceptions, RTTI, threads, TLS and atomics: googletest's and gcc's tests, A32, PIC"
    cflags: tuple[str, ...] = (*A32, "-fPIC")
    flags = PIC
    ldflags: tuple[str, ...] = ("-shared-libgcc", "-lstdc++", "-latomic")
    cpu = ArmApps.cpu

    def programs(self) -> list[Program]:
        def runnable(folder: str, pattern: str) -> list[Path]:
            for_any_target = r"dg-do run\s*(\}|\{ target (c\+\+\w+|pthread))"
            return [file for file in files(gcc_tests(folder), pattern) if re.search(for_any_target, text(file))]

        root = unpacked("googletest") / "usr/src/googletest/googletest"
        sources = files(
            root, "src/gtest-all.cc src/gtest_main.cc test/googletest-port-test.cc test/googletest-printers-test.cc"
        )
        groups = {"threads": "Mutex*:Thread*", "casts": "*Cast*", "regex": "RETest*", "printers": "*Print*"}
        workloads = {name: [f"--gtest_filter={group}:-*DeathTest*"] for name, group in groups.items()}
        folders = {"eh-": "g++.dg/eh", "old-eh-": "g++.old-deja/g++.eh", "rtti-": "g++.dg/rtti", "tls-": "g++.dg/tls"}
        return [
            Program("gtest", sources, [f"-I{root}", f"-I{root}/include"], workloads),
            *(
                p
                for prefix, folder in folders.items()
                for p in dejagnu(runnable(folder, "*.C"), prefix, "-std=gnu++14", "-fno-inline")
            ),
            # clang's compound assignments to complex numbers are not atomic, so those are made real.
            *dejagnu(runnable("gcc.dg/atomic", "stdatomic-*.c pr*.c c11-atomic-exec-4.c"), "", "-D_Complex="),
        ]


class Neon(SelfChecking):
    name = "arm-neon"
    about = "gcc's tests of the ARMv7 NEON intrinsics, A32, PIE"
    # Without the macro, the tests leave out half-precision vectors, which -mfpu=neon lacks.
    cflags: tuple[str, ...] = (LINUX, "-marm", "-mfpu=neon", "-fPIE", "-U__ARM_FP16_FORMAT_IEEE")
    flags = PIC

    def programs(self) -> list[Program]:
        # Tests with a directive need a later architecture, as do the fused multiplies.
        tests = files(gcc_tests("gcc.target/aarch64/advsimd-intrinsics"), "v*.c")
        return dejagnu(file for file in tests if "dg-" not in text(file) and not file.name.startswith("vfm"))


SUITES: list[Suite] = [
    ArmApps(),
    Torture(),
    Thumb2Apps(),
    Cxx(),
    Neon(),
    Thumb1Torture(),
    CortexM4Torture(),
    CortexM33Torture(),
    UnoptimisedTorture(),
]
