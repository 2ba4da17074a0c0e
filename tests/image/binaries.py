"""mm67 inspect on what nvcc really makes, beside cuobjdump."""

import os
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from fixtures import FIXTURES, ImageTest, configured, mock_driver, run_tests

# For each file, its format and what happens on capabilities 7.5, 8.6, 9.0 and 12.0: a verdict, with
# the CUDA error after it if there is one.
VERDICTS = {
    "80-real": ("executable", "fails209 native fails209 fails209"),
    "90a-real": ("executable", "fails209 fails209 native fails209"),
    "75-virtual": ("executable", "jit jit jit jit"),
    "mixed": ("executable", "partial209 jit partial209 partial209"),
    "rdc-75": ("executable", "native jit jit jit"),
    "rdc-75-virtual": ("executable", "jit jit jit jit"),
    "rdc-75-real": ("executable", "native fails500 fails500 fails500"),
    "rdc-half-ptx": ("executable", "native fails500 fails500 fails500"),
    "rdc-mixed": ("executable", "native fails500 jit fails500"),
    "rdc-real": ("executable", "native fails500 native fails500"),
    "rdc-linked-75": ("executable", "native fails500 jit fails500"),
    "librdc.so": ("shared library", "native jit jit jit"),
    "libmixed.a": ("archive", "partial209 jit partial209 partial209"),
    "libhalf.a": ("archive", "jit fails500 partial209 fails500"),
    "libunlinked.so": ("shared library", "fails fails fails fails"),
    "rdc-real-other.o": ("object", "native fails209 native fails209"),
    "link.o": ("object", "native fails500 fails500 fails500"),
    "lto.o": ("object", "fails209 fails209 fails209 fails209"),
    "90a.cubin": ("cubin", "fails209 fails209 native fails209"),
    "80.ptx": ("ptx", "fails209 jit jit jit"),
    "86-90.fatbin": ("fatbin", "fails209 native jit jit"),
}


def count_images(report: Any) -> Counter[tuple[str, str]]:
    return Counter((image["kind"], image["arch"]) for image in report["images"])


class BinariesTest(ImageTest):
    def test_verdicts(self) -> None:
        for name, (kind, expected) in VERDICTS.items():
            with self.subTest(name):
                fails = "fails" in expected
                report = self.inspect(FIXTURES / name, "--gpu=7.5,86 sm_90;12.0", code=int(fails))
                got = [f"{gpu['verdict']}{gpu['cuda_error'] or ''}" for gpu in report["gpus"]]
                self.assertEqual((report["format"], " ".join(got)), (kind, expected))
                worst = next(v for v in ("fails", "partial", "jit", "native") if v in expected)
                self.assertEqual(report["verdict"], worst)

    def test_partial_fails_only_when_strict(self) -> None:
        self.mm67("inspect", str(FIXTURES / "mixed"), "--gpu=9.0")
        self.mm67("inspect", str(FIXTURES / "mixed"), "--gpu=9.0", "--strict", code=1)
        self.mm67("inspect", str(FIXTURES / "mixed"), "--gpu=8.0", "--strict")

    def test_code_inside_the_host_compilers_bytecode_is_not_passed(self) -> None:
        report = self.inspect(FIXTURES / "host-lto.o", "--gpu=9.0", code=2)
        self.assertRegex(report["error"], "LTO bytecode|LLVM bitcode")

    def test_a_device_link_without_its_output_is_not_passed(self) -> None:
        data = (FIXTURES / "rdc-75").read_bytes()
        (self.dir / "renamed").write_bytes(data.replace(b".nv_fatbin\0", b".nv_hidden\0"))
        report = self.inspect(self.dir / "renamed", "--gpu=9.0", code=2)
        self.assertIn(".nv_fatbin", report["error"])

    def test_a_driver_of_the_major_before_is_too_old(self) -> None:
        major = int(configured("MM67_CUDA_VERSION")) // 1000
        path = FIXTURES / "80-real"
        self.inspect(path, "--gpu=8.0", f"--driver={major}.0")
        report = self.inspect(path, "--gpu=8.0", f"--driver={major - 1}.8", code=1)
        self.assertEqual(report["gpus"][0]["cuda_error"], 35)

    def test_images_say_where_they_lie(self) -> None:
        images = self.inspect(FIXTURES / "libmixed.a", "--gpu=8.0")["images"]
        self.assertEqual(
            [(image["member"], image["kind"], image["link"]) for image in images][-3:],
            [
                ("rdc-75-other.o", images[-3]["kind"], "input"),
                ("link.o", "cubin", "output"),
                ("80-real-other.o", "cubin", None),
            ],
        )
        data = (FIXTURES / "libmixed.a").read_bytes()
        self.assertEqual(data[images[-1]["offset"] :][:4], b"\x7fELF")

    def test_cut_files_are_refused_with_an_offset(self) -> None:
        cuts = []
        for name in ("80-real", "libmixed.a", "link.o", "90a.cubin", "86-90.fatbin"):
            data = (FIXTURES / name).read_bytes()
            members = [m.start() - 58 for m in re.finditer(b"`\n\x7fELF", data)]
            for size in (3, 19, 40, 70, len(data) // 3, len(data) // 2, len(data) - 9, *members):
                cuts.append(f"{name}.{size}")
                (self.dir / cuts[-1]).write_bytes(data[:size])
        for cut, report in zip(cuts, self.json_lines("inspect", "--gpu=9.0", *cuts, code=2)):
            self.assertRegex(report["error"] or "", r"offset \d+", cut)

    def test_a_corrupt_entry_is_refused_at_its_offset(self) -> None:
        at = self.inspect(FIXTURES / "80-real", "--gpu=8.0")["images"][-1]["module"] + 16
        data = bytearray((FIXTURES / "80-real").read_bytes())
        struct.pack_into("<Q", data, at + 8, 2**64 - 8)
        (self.dir / "bad").write_bytes(data)
        self.assertIn(f"offset {at}:", self.mm67("inspect", "bad", "--gpu=8.0", code=2).stderr)

    def test_the_library_holds_what_info_says(self) -> None:
        library = Path(".libs/libmm67.so").resolve()
        if not library.exists():
            self.skipTest("there is no shared library")
        env = mock_driver("")
        (info,) = self.json_lines("info", code=1, env=env)
        found = {key for key in count_images(self.inspect(library, env=env)) if key[0] != "lto"}
        self.assertEqual(found, set(count_images(info)))

    def test_agrees_with_cuobjdump(self) -> None:
        """MM67_TEST_BINARIES adds files, such as the toolkit's libraries."""
        if not shutil.which("cuobjdump"):
            self.skipTest("there is no cuobjdump")
        others = [Path(name).resolve() for name in os.environ.get("MM67_TEST_BINARIES", "").split()]
        containers = [FIXTURES / name for name in VERDICTS if not name.endswith(("cubin", "ptx"))]
        for path in containers + others:
            with self.subTest(path.name):
                dump = subprocess.run(
                    ["cuobjdump", "-all", str(path)], capture_output=True, text=True, check=False
                ).stdout
                kinds = {"elf": "cubin", "ptx": "ptx", "nvvm": "lto"}
                listed = re.findall(r"Fatbin (\w+) code:\n=+\narch = sm_(\w+)", dump)
                self.assertEqual(
                    count_images(self.inspect(path, env=mock_driver(""))),
                    Counter((kinds[kind], arch) for kind, arch in listed),
                )


if __name__ == "__main__":
    run_tests(needs_fixtures=True)
