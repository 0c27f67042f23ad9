#!/usr/bin/env python3
"""Checks how cgrun behaves as a command: its files, streams, messages and exit status."""

import os
import resource
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from toolchain import TRIPLE, argument_parser

HEADER = f'target triple = "{TRIPLE}"\n'
GOOD = HEADER + "define i32 @answer() {\n  ret i32 42\n}\n"


def function(name, convention=""):
    return f"define {convention} i32 @{name}(i32 %x) {{\n  %y = mul i32 %x, %x\n  ret i32 %y\n}}\n"


class Command(unittest.TestCase):
    compiler = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        (self.folder / "good.ll").write_text(GOOD)

    def cgrun(self, *arguments, status=0, **options):
        done = subprocess.run([self.compiler, *arguments], capture_output=True, cwd=self.folder, timeout=60, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def files(self):
        return sorted(os.listdir(self.folder))

    def test_default_output_names(self):
        self.cgrun("good.ll")
        self.cgrun("good.ll", "-filetype=obj")
        self.assertEqual(self.files(), ["good.ll", "good.o", "good.s"])
        self.assertIn("answer:", (self.folder / "good.s").read_text())
        self.assertEqual((self.folder / "good.o").read_bytes()[:4], b"\x7fELF")

    def test_disassembly_follows_the_instruction_set(self):
        statements = ["vadd.f32 s0, s1, s2", "ite eq", "addeq r0, r1, r2", "movne r0, #1", "adds r0, r1, r2"]
        source = ["vabs.f64 d0, d1", ".thumb_func", "short:", *statements]
        (self.folder / "mixed.s").write_text("\n".join(source))
        self.cgrun(f"-mtriple={TRIPLE}", "mixed.s")
        listing = self.cgrun("--disassemble", "mixed.o", "-o", "-", text=True).stdout
        printed = [line.partition("@")[0].partition(":  ")[2].strip() or line for line in listing.splitlines()]
        self.assertEqual(printed[1:], [source[0], "", '"short":', *statements])

    def test_null_writes_nothing(self):
        self.assertEqual(self.cgrun("good.ll", "-filetype=null").stdout, b"")
        self.assertEqual(self.files(), ["good.ll"])

    def test_standard_streams(self):
        self.assertIn(b"answer:", self.cgrun(input=GOOD.encode()).stdout)
        self.assertIn(b"answer:", self.cgrun("-", "-o", "-", input=GOOD.encode()).stdout)

    def test_a_named_pipe_is_written_in_place(self):
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.cgrun("good.ll", "-o", "pipe")
        self.assertIn(b"answer:", os.read(reader, 1 << 16))
        self.assertTrue((self.folder / "pipe").is_fifo())

    def test_a_link_stays_a_link(self):
        (self.folder / "real.s").write_text("old")
        (self.folder / "link.s").symlink_to("real.s")
        self.cgrun("good.ll", "-o", "link.s")
        self.assertTrue((self.folder / "link.s").is_symlink())
        self.assertIn("answer:", (self.folder / "real.s").read_text())

    def test_an_error_keeps_the_old_output(self):
        (self.folder / "out.s").write_text("old")
        done = self.cgrun("-o", "out.s", input=(HEADER + function("f", "ghccc")).encode(), status=1)
        self.assertRegex(done.stderr, rb"^cgrun: error: <stdin>: in function 'f': .*convention")
        self.assertEqual((self.folder / "out.s").read_text(), "old")

    def test_a_failed_write_leaves_nothing_behind(self):
        def limit_file_size():
            resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

        (self.folder / "out.s").write_text("old")
        done = self.cgrun("good.ll", "-o", "out.s", status=1, preexec_fn=limit_file_size)
        self.assertIn(b"cannot write 'out.s'", done.stderr)
        self.assertEqual(self.files(), ["good.ll", "out.s"])
        self.assertEqual((self.folder / "out.s").read_text(), "old")

    def test_missing_files(self):
        self.assertIn(b"cannot read 'absent.ll'", self.cgrun("absent.ll", status=1).stderr)
        self.assertIn(b"cannot write 'no/out.s'", self.cgrun("good.ll", "-o", "no/out.s", status=1).stderr)

    def test_the_first_error_does_not_depend_on_threads(self):
        module = HEADER + "".join(function(f"f{i}", "ghccc" if i >= 150 else "") for i in range(300))
        for threads in (1, 2, 8):
            self.assertIn(b"in function 'f150'", self.cgrun(f"-j{threads}", input=module.encode(), status=1).stderr)

    def test_reports(self):
        self.assertRegex(self.cgrun("good.ll", "--time-passes").stderr, rb"(?s)read .*emit .*total ")
        self.assertIn(b"compiling 'answer'", self.cgrun("good.ll", "--debug").stderr)
        self.assertIn(b"; after read", self.cgrun("good.ll", "--print-after=all").stderr)
        self.assertIn(b"no pass named 'x'", self.cgrun("good.ll", "--print-after=x", status=1).stderr)
        self.assertEqual(self.cgrun("good.ll").stderr, b"")


if __name__ == "__main__":
    arguments, rest = argument_parser(__doc__).parse_known_args()
    Command.compiler = Path(arguments.cc).resolve()
    unittest.main(argv=[sys.argv[0], *rest])
