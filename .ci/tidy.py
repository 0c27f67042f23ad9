"""Runs clang-tidy on the C++ files that are new or changed since they last passed.

A file counts as changed if it, a header that it includes, or the configuration is. What has passed is remembered
outside the checkout, so a fresh clone gains from it too.
"""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "codegen" / "tidy"


def output(*command: object) -> str:
    return subprocess.run([str(word) for word in command], check=True, capture_output=True, text=True, cwd=ROOT).stdout


def project_inputs(build: Path) -> dict[Path, list[Path]]:
    """For each source file that the build compiled, itself and the project's headers that it includes."""
    inputs = {}
    for record in output("ninja", "-C", build, "-t", "deps").split("\n\n"):
        paths = [(build / line.strip()).resolve() for line in record.splitlines() if line.startswith(" ")]
        if paths:
            inputs[paths[0]] = [path for path in paths if path.is_relative_to(ROOT) or path.is_relative_to(build)]
    return inputs


def main(build: Path) -> int:
    tracked = {ROOT / name for name in output("git", "ls-files", "*.cpp").splitlines()}
    compiled = {Path(entry["file"]) for entry in json.loads((build / "compile_commands.json").read_text())}
    inputs = project_inputs(build)
    settings = output(CLANG_TIDY, "--version").encode() + (ROOT / ".clang-tidy").read_bytes()

    def stamp(source: Path) -> Path:
        return PASSED / hashlib.sha256(b"\0".join([settings, *map(Path.read_bytes, inputs[source])])).hexdigest()

    def check(source: Path) -> bool:
        # Compiler warnings are the build's business, and gcc's flags are not all clang's.
        command = [CLANG_TIDY, "-p", str(build), "--quiet", "--extra-arg=-w", str(source)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            print(done.stdout or done.stderr, flush=True)
        else:
            stamp(source).touch()
        return done.returncode == 0

    PASSED.mkdir(parents=True, exist_ok=True)
    changed = sorted(source for source in tracked & compiled if not stamp(source).exists())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(check, changed)).count(False)
    print(f"clang-tidy: {len(changed)} files are new or changed, and {failures} of them have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()))
