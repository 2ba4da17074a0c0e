"""mm67 mul as a user meets it: its messages, and the safety of its output file."""

import contextlib
import itertools
import os
import pty
import resource
import select
import shutil
import signal
import struct
import subprocess
import time
import unittest
from pathlib import Path

from command import MM67, TOP, CommandTest

PRINTED = " 58   64\n139  154\n"
WRITTEN = "%%MatrixMarket matrix array real general\n2 2\n58\n139\n64\n154\n"


def acl(reader: int) -> bytes:
    """user::rw-, user:READER:r--, group::---, mask::r--, other::---, as Linux stores it."""
    entries = ((1, 6, -1), (2, 4, reader), (4, 0, -1), (16, 4, -1), (32, 0, -1))
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def attributes(path: Path) -> "tuple[int, int, int, dict[str, bytes]]":
    status = path.stat()
    extended = {name: os.getxattr(path, name) for name in os.listxattr(path)}
    return status.st_uid, status.st_gid, status.st_mode, extended


class MulTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        for name in ("a.mtx", "b.mtx"):
            shutil.copy(TOP / "examples" / "data" / name, self.dir)
        self.write_sparse("column.mtx", 200, 1)
        self.write_sparse("row.mtx", 1, 200)
        self.old = self.dir / "out" / "old"
        self.old.parent.mkdir()
        self.old.write_text("precious")

    def write_sparse(self, name: str, rows: int, cols: int) -> None:
        (self.dir / name).write_text(
            f"%%MatrixMarket matrix coordinate real general\n{rows} {cols} 1\n1 1 1000\n"
        )

    def assert_old_output_is_intact(self) -> None:
        self.assertEqual(list(self.old.parent.iterdir()), [self.old])
        self.assertEqual(self.old.read_text(), "precious")

    def test_warns_of_a_last_number_that_may_be_cut(self) -> None:
        self.assertEqual(self.mm67("mul", "-q", "a.mtx", "b.mtx").stderr, "")
        (self.dir / "b.mtx").write_text((self.dir / "b.mtx").read_text().rstrip())
        done = self.mm67("mul", "-q", "a.mtx", "b.mtx")
        self.assertEqual(done.stdout, PRINTED)
        self.assertIn("b.mtx has no final line end", done.stderr)

    def test_prints_the_result_and_names_device_and_kernel(self) -> None:
        done = self.mm67("mul", "a.mtx", "b.mtx")
        self.assertEqual(done.stdout, PRINTED)
        device = "GPU" if os.environ.get("MM67_REQUIRE_GPU") == "1" else "(GPU|the CPU)"
        self.assertRegex(done.stderr, rf"2 x 2 f64 .* on {device}.*, kernel \S+: .*FLOP/s")

    def test_quiet_says_nothing(self) -> None:
        self.assertEqual(self.mm67("mul", "-qdcpu", "a.mtx", "b.mtx").stderr, "")

    def test_pipes(self) -> None:
        text = (self.dir / "a.mtx").read_text()
        done = self.mm67("mul", "-dcpu", "-", "b.mtx", "-o", "-", input=text)
        self.assertEqual(done.stdout, WRITTEN)

    def test_the_output_may_be_an_input(self) -> None:
        self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "-o", "c.npy")
        self.mm67("mul", "-dcpu", "c.npy", "c.npy", "-c", "c.npy", "--alpha=0", "-o", "c.npy")
        done = self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "-c", "c.npy", "--beta=-2")
        self.assertEqual(done.stdout, " -58   -64\n-139  -154\n")

    def test_a_replaced_file_keeps_its_mode_and_the_link_to_it(self) -> None:
        self.old.chmod(0o640)
        (self.dir / "link.mtx").symlink_to(self.old)
        self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "-o", "link.mtx")
        self.assertEqual(self.old.read_text(), WRITTEN)
        self.assertEqual(self.old.stat().st_mode & 0o777, 0o640)
        self.assertTrue((self.dir / "link.mtx").is_symlink())

    def set_attribute(self, path: Path, name: str, value: bytes) -> None:
        try:
            os.setxattr(path, name, value)
        except OSError as error:
            self.skipTest(f"{name}: {error}")

    def assert_replacing_keeps_attributes(self) -> None:
        before = attributes(self.old)
        self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "--format=mtx", "-o", str(self.old))
        self.assertEqual(self.old.read_text(), WRITTEN)
        self.assertEqual(attributes(self.old), before)
        self.assertEqual(list(self.old.parent.iterdir()), [self.old])

    def test_a_replaced_file_keeps_its_acl_and_extended_attributes(self) -> None:
        self.set_attribute(self.old, "system.posix_acl_access", acl(os.getuid()))
        self.set_attribute(self.old, "user.origin", b"run\0 7")
        self.assert_replacing_keeps_attributes()

    def test_a_replaced_file_gains_no_acl_from_its_directory(self) -> None:
        self.set_attribute(self.old.parent, "system.posix_acl_default", acl(os.getuid()))
        self.assert_replacing_keeps_attributes()

    def test_a_replaced_file_keeps_its_owner_and_group(self) -> None:
        owner, group = (1, 2) if os.geteuid() == 0 else (-1, max(os.getgroups(), default=-1))
        os.chown(self.old, owner, group)
        self.old.chmod(0o2660)
        self.assert_replacing_keeps_attributes()

    def test_a_replaced_file_keeps_its_hard_links(self) -> None:
        other = self.dir / "other"
        os.link(self.old, other)
        for text in ("short", "long" * 9999):
            self.old.write_text(text)
            self.assert_replacing_keeps_attributes()
            self.assertEqual(other.read_text(), WRITTEN)

    def test_closed_standard_streams_do_not_reach_the_output(self) -> None:
        for closed in itertools.product(("", "<&-"), ("", ">&-"), ("", "2>&-")):
            with self.subTest(closed):
                script = f'"$0" mul -v a.mtx b.mtx -o c.mtx {" ".join(closed)}'
                subprocess.run(["sh", "-c", script, MM67], cwd=self.dir, check=True)
                self.assertEqual((self.dir / "c.mtx").read_text(), WRITTEN)

    def test_a_closed_stream_that_is_needed_fails(self) -> None:
        done = self.mm67("mul", "a.mtx", "b.mtx", code=1, preexec_fn=lambda: os.close(1))
        self.assertIn("standard output: Bad file descriptor", done.stderr)
        done = self.mm67("mul", "a.mtx", "-", code=2, preexec_fn=lambda: os.close(0))
        self.assertIn("standard input: Bad file descriptor", done.stderr)

    def test_an_output_that_is_standard_output_too_is_replaced(self) -> None:
        with self.old.open("a") as appended:
            self.mm67("mul", "a.mtx", "b.mtx", "--format=mtx", "-o", str(self.old), stdout=appended)
        self.assertEqual(self.old.read_text(), WRITTEN)

    def test_a_name_gets_the_format_that_it_promises_or_nothing(self) -> None:
        for name in ("c.csv", "c.TXT", "c.mtx.gz", "c.npy.zst", "c.npz", "c.safetensors", "c.h5"):
            done = self.mm67("mul", "a.mtx", "b.mtx", "-o", name, code=2)
            self.assertIn(f"cannot write the {Path(name).suffix} format", done.stderr)
            self.assertFalse((self.dir / name).exists())
        for name, *options in (("c.MM",), ("c",), ("c.tmp",), ("c.txt", "--format=mtx")):
            self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "-o", name, *options)
            self.assertEqual((self.dir / name).read_text(), WRITTEN)

    def test_format_overrules_neither_compression_nor_our_own_endings(self) -> None:
        for name, chosen, cause in (
            ("c.mtx.gz", "mtx", "through the compressor"),
            ("c.npy.ZST", "npy", "through the compressor"),
            ("c.zip", "npy", "through the compressor"),
            ("c.npy", "mtx", "promises npy, but --format is mtx"),
            ("c.mtx", "npy", "promises mtx, but --format is npy"),
            ("c.MM", "npy", "promises mtx, but --format is npy"),
        ):
            done = self.mm67("mul", "a.mtx", "b.mtx", f"--format={chosen}", "-o", name, code=2)
            self.assertIn(cause, done.stderr)
            self.assertFalse((self.dir / name).exists())
        self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "--format=mtx", "-o", "c.mtx")
        self.assertEqual((self.dir / "c.mtx").read_text(), WRITTEN)

    def test_an_inherited_descriptor_is_written_through(self) -> None:
        (self.dir / "three").symlink_to("/dev/fd/3")
        (self.dir / "out" / "link").symlink_to("../three")
        log = self.dir / "log"
        for script in (
            "mul /dev/stdout >>log",
            "mul /dev/stderr 2>>log",
            "mul /dev/fd/3 3>>log",
            "mul /dev/fd/4 3<>log 4>>log",
            "mul /proc/self/fd/3 3>>log",
            "mul out/link 3>>log",
            "{ echo old >&3; mul /dev/fd/3; } 3>log",
        ):
            with self.subTest(script):
                log.write_text("old\n")
                define = 'mul() { "$0" mul -qdcpu a.mtx b.mtx -o "$1"; }; '
                subprocess.run(["sh", "-c", define + script, MM67], cwd=self.dir, check=True)
                self.assertEqual(log.read_text(), "old\n" + WRITTEN)

    def test_a_descriptor_for_reading_is_refused(self) -> None:
        with self.old.open() as old:
            done = self.mm67("mul", "a.mtx", "b.mtx", "-o", "/dev/stdin", stdin=old, code=2)
        self.assertIn("descriptor 0 is not open for writing", done.stderr)
        self.assert_old_output_is_intact()

    def test_a_link_to_a_file_that_is_open_names_no_descriptor(self) -> None:
        (self.dir / "1").symlink_to(self.old)
        with self.old.open("a") as appended:
            self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", "-o", "1", stdout=appended)
        self.assertEqual(self.old.read_text(), WRITTEN)

    def test_names_a_safetensors_file(self) -> None:
        header = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'
        (self.dir / "w").write_bytes(struct.pack("<Q", len(header)) + header + bytes(4))
        self.assertIn("safetensors.numpy.load_file", self.mm67("mul", "w", "w", code=2).stderr)

    def test_refusals_name_the_cause_and_keep_the_output(self) -> None:
        self.write_sparse("tall.mtx", 20_000_000, 1)
        self.write_sparse("vast.mtx", 10**8, 10**8)
        (self.dir / "cut.mtx").write_text((self.dir / "b.mtx").read_text()[:-7])
        cases = {
            "a.mtx": "two files are needed",
            "a.mtx b.mtx c.mtx": "extra operand 'c.mtx'",
            "a.mtx b.mtx --nonsense": "--nonsense",
            "- -": "only one file",
            "a.mtx missing": "missing: No such file",
            "a.mtx out": "out: Is a directory",
            "a.mtx cut.mtx": "cut.mtx: line 5: the file is cut short",
            "vast.mtx vast.mtx": "of memory is left",
            "tall.mtx tall.mtx --transpose-b": "the result needs",
            "tall.mtx tall.mtx --transpose-b --format=mtx": "of memory is left",
            "a.mtx a.mtx": "3 columns but B (a.mtx, 2 x 3) has 2 rows; --transpose-b",
            "a.mtx b.mtx --alpha=1,5": "--alpha is '1,5'",
            "a.mtx b.mtx --beta=1": "--addend",
            "a.mtx b.mtx -c a.mtx": "a.mtx is 2 x 3, but --addend",
            "a.mtx b.mtx --bias=row.mtx": "row.mtx is 1 x 200, but --bias",
            "a.mtx b.mtx --row-scale=column.mtx": "one value for each row",
            "a.mtx b.mtx --type=f31": "one of f32, f64",
            "a.mtx b.mtx --type=i32": "only a result",
            "a.mtx b.mtx --out-type=f16": "gives f64",
            "a.mtx b.mtx --precision=split": "--type=f32",
            "a.mtx b.mtx --precision=emulated -tf32": "--type=f64",
            "a.mtx b.mtx --memory=lots": "--memory is 'lots'",
            "a.mtx b.mtx --device=-1": "--device is '-1'",
            "column.mtx row.mtx --type=i8": "row 1, column 1 is 1000",
            "a.mtx b.mtx -o nowhere/c.npy": "nowhere/c.npy: cannot create",
            "a.mtx b.mtx -o out": "out: cannot write to it: Is a directory",
        }
        for args, cause in cases.items():
            with self.subTest(args):
                output = ("--format=npy", "-o", str(self.old))
                done = self.mm67("mul", "-dcpu", *output, *args.split(), code=2)
                self.assertIn(cause, done.stderr)
                self.assert_old_output_is_intact()

    def test_a_large_result_is_not_printed(self) -> None:
        self.assertIn("give -o", self.mm67("mul", "column.mtx", "row.mtx", code=2).stderr)

    def test_an_absent_device_fails(self) -> None:
        self.mm67("mul", "--device=999", "a.mtx", "b.mtx", "-o", str(self.old), code=1)
        self.assert_old_output_is_intact()

    def test_an_absent_kernel_fails(self) -> None:
        done = self.mm67("mul", "--kernel=nonesuch", "a.mtx", "b.mtx", "-o", str(self.old), code=1)
        self.assertIn("--list-kernels", done.stderr)
        self.assert_old_output_is_intact()

    def test_a_failed_write_keeps_the_output(self) -> None:
        def limit() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        for option in ("--format=npy", "--format=mtx", "--type=bf16"):
            args = ("-dcpu", "column.mtx", "row.mtx", "--format=npy", option, "-o", str(self.old))
            done = self.mm67("mul", *args, code=1, preexec_fn=limit)
            self.assertIn("File too large", done.stderr)
            self.assert_old_output_is_intact()

    def test_a_full_standard_output_fails(self) -> None:
        with open("/dev/full", "w") as full:
            done = self.mm67("mul", "-dcpu", "a.mtx", "b.mtx", stdout=full, code=1)
        self.assertIn("No space left", done.stderr)

    def start_slow_product(self, stderr: int) -> "subprocess.Popen[bytes]":
        self.write_sparse("slow.mtx", 4000, 4000)
        args = ("-dcpu", "--kernel=cpu_loops", "slow.mtx", "slow.mtx", "-o", str(self.old))
        process = subprocess.Popen(
            [MM67, "mul", "--format=npy", *args], cwd=self.dir, stderr=stderr
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def test_an_interrupted_run_leaves_nothing(self) -> None:
        signals = [signal.SIGTERM]
        with contextlib.suppress(OSError):  # only a file without a name can vanish on SIGKILL
            os.close(os.open(self.old.parent, os.O_TMPFILE | os.O_RDWR))
            signals.append(signal.SIGKILL)
        for signal_number in signals:
            process = self.start_slow_product(subprocess.DEVNULL)
            while str(self.old.parent) not in Path(f"/proc/{process.pid}/maps").read_text():
                self.assertIsNone(process.poll())
                time.sleep(0.01)
            process.send_signal(signal_number)
            self.assertEqual(process.wait(), -signal_number)
            self.assert_old_output_is_intact()

    def test_progress_shows_on_a_terminal(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        self.start_slow_product(terminal)
        self.assertTrue(select.select([screen], [], [], 120)[0])
        self.assertRegex(os.read(screen, 100), rb"^\rmm67 mul: +\d+%")


if __name__ == "__main__":
    unittest.main()
