"""What every suite shares: the cache, Debian packages, and the shape of a suite."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

CACHE = Path(os.environ.get("YARDSTICK_CACHE", Path.home() / ".cache" / "yardstick"))
CLANG = "clang-22"
LLC = "llc-22"

A = TypeVar("A")
B = TypeVar("B")


@dataclass(frozen=True)
class Result:
    """One case's verdict, and its cost in instructions where the suite can count them."""

    case: str
    failure: str | None = None
    cost: int | None = None


class Suite:
    """A set of IR modules and a way to tell whether their object files work.

    `prepare` writes the modules as `self.dir / "ir" / "NAME.bc"`. The driver compiles each to
    `objects / "NAME.o"` with `COMPILER -O2 -filetype=obj *flags`, then calls `check`. A module that
    did not compile has no object. Cases that llc itself fails are left out of the score.
    """

    name: str = ""
    about: str = ""
    flags: tuple[str, ...] = ()
    cost_unit: str = "executed instructions"

    @property
    def dir(self) -> Path:
        return CACHE / "suites" / self.name

    def modules(self) -> list[Path]:
        return sorted((self.dir / "ir").glob("*.bc"))

    def needs(self, case: str) -> list[str]:
        """The modules that a case is made of."""
        return [case.split(":")[0]]

    def prepare(self) -> None:
        raise NotImplementedError

    def check(self, objects: Path, wanted: Callable[[str], bool]) -> list[Result]:
        """Judge each case whose name `wanted` accepts. Scratch files go under `objects`."""
        raise NotImplementedError


def run(command: Sequence[object], timeout: float = 600, **options: Any) -> subprocess.CompletedProcess:
    """Run a command and capture its text. A time-out comes back as status 124."""
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, capture_output=True, text=True, errors="replace", timeout=timeout, **options)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(words, 124, "", f"no answer in {timeout} s")


def must(command: Sequence[object], **options: Any) -> str:
    """Run a command that has to succeed, and return what it printed."""
    done = run(command, **options)
    if done.returncode:
        raise RuntimeError(f"{' '.join(done.args)}\n{done.stderr[-2000:]}")
    return done.stdout


def present(value: A | None) -> A:
    """A value, such as a match, that is missing only if a package or a tool has changed its format."""
    if value is None:
        raise RuntimeError("an input is not in the expected format")
    return value


def parallel(work: Callable[[A], B], items: Iterable[A]) -> list[B]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, items))


def install(*packages: str) -> None:
    """Install the Debian packages that are missing."""
    missing = [p for p in packages if "ok installed" not in run(["dpkg-query", "-Wf", "${Status}", p]).stdout]
    if missing:
        apt = ["apt-get", "-o", "DPkg::Lock::Timeout=600"]
        must([*apt, "update"])
        environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
        must([*apt, "install", "-y", "--no-install-recommends", *missing], env=environment, timeout=1800)


def cached(path: Path, fill: Callable[[Path], None]) -> Path:
    """A folder that `fill` writes once."""
    if not path.exists():
        partial = path.with_name(path.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        fill(partial)
        partial.rename(path)
    return path


def unpacked(package: str) -> Path:
    """The files of a Debian binary package, without installing it."""

    def fill(folder: Path) -> None:
        must(["apt-get", "download", package], cwd=folder)
        (deb,) = folder.glob("*.deb")
        must(["dpkg-deb", "-x", deb, folder])
        deb.unlink()

    return cached(CACHE / "debs" / package, fill)


def source(package: str) -> Path:
    """The tree of a Debian source package. The system's apt settings are left as they are."""

    def apt(folder: Path) -> list[str]:
        return [
            "apt-get",
            "-o",
            "Dir::Etc::SourceList=/dev/null",
            "-o",
            f"Dir::Etc::SourceParts={folder}",
            "-o",
            f"Dir::State::Lists={folder}/lists",
            "-o",
            "Dir::Cache::pkgcache=",
            "-o",
            "Dir::Cache::srcpkgcache=",
        ]

    def fill_index(folder: Path) -> None:
        (folder / "lists" / "partial").mkdir(parents=True)
        sources = Path("/etc/apt/sources.list.d/debian.sources").read_text()
        (folder / "source.sources").write_text(sources.replace("Types: deb\n", "Types: deb-src\n"))
        must([*apt(folder), "update"])

    def fill(folder: Path) -> None:
        must([*apt(cached(CACHE / "apt", fill_index)), "source", "--download-only", package], cwd=folder)
        (description,) = folder.glob("*.dsc")
        must(["dpkg-source", "--no-check", "-x", description, "tree"], cwd=folder)

    return cached(CACHE / "sources" / package, fill) / "tree"
