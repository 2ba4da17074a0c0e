"""mm67 inspect on the host's side of a binary: archives, LTO, stripping and linked libraries.

The host's own tools build each file around a forged fatbin, so no toolkit is needed."""

import os
import re
import shutil
import struct
import subprocess
from typing import Any

from fixtures import ImageTest, configured, run_tests, skip

REGISTER = "void __cudaRegisterFatBinary(void); void enrol(void) { __cudaRegisterFatBinary(); }"


def fatbin(arch: int, kind: int) -> bytes:
    """One compressed image, whose bytes nothing looks at."""
    version = (0, 8) if kind == 1 else (7, 1)
    entry = struct.pack("<HHIQIIHHI8xQ8xQ", kind, 0, 64, 8, 8, 0, *version, arch, 0x2000, 5000)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 72) + entry + b"12345678"


def section(*archs: int, kind: int = 2) -> str:
    """C for one module for each architecture: a cubin, or for kind 1 PTX."""
    data = ",".join(str(byte) for arch in archs for byte in fatbin(arch, kind))
    return f'__asm__(".pushsection .nv_fatbin,\\"a\\"\\n.byte {data}\\n.popsection");'


class HostTest(ImageTest):
    def run_tool(self, *command: str, **how: Any) -> str:
        if not shutil.which(command[0]):
            self.skipTest(f"there is no {command[0]}")
        return str(subprocess.check_output(command, cwd=self.dir, text=True, **how))

    def build(self, name: str, source: str, *flags: str, compiler: str = "cc") -> None:
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / "source.c").write_text(f"{source}\ntypedef int not_empty;\n")
        self.run_tool(compiler, "-fPIC", "source.c", "-o", name, *flags)

    def gate(self, name: str, *args: str, code: int, **how: Any) -> Any:
        """The JSON of the release gate for 9.0, whose text must give the same status and verdict."""
        args = ("--strict", "--gpu=9.0", *args)
        report = self.inspect(self.dir / name, *args, code=code, **how)
        text = self.mm67("inspect", name, *args, code=code, **how).stdout
        verdict = re.search(r"Capability 9.0: (\w+)", text)
        self.assertEqual(verdict and verdict[1], report["verdict"])
        if not report["complete"] or report["libraries"]:
            self.assertNotIn("no device code", text)
        return report

    def expect_unseen(self, name: str, words: str) -> None:
        report = self.gate(name, code=2)
        self.assertIn(words, report["error"])
        self.assertFalse(report["complete"])


class ObjectTest(HostTest):
    def test_strict_needs_something_to_judge(self) -> None:
        self.build("host.o", "", "-c")
        self.build("k.o", section(90), "-c")
        self.mm67("inspect", "--gpu=9.0", "host.o")
        self.assertFalse(self.gate("host.o", code=1)["judged"])
        self.mm67("inspect", "--strict", "--gpu=9.0", "host.o", "k.o")

    def check_lto(self, compiler: str, words: str) -> None:
        self.build("slim.o", section(80) + REGISTER, "-c", "-flto", compiler=compiler)
        self.build("host.o", "int one(void) { return 1; }", "-c", "-flto", compiler=compiler)
        self.build("k.o", section(90), "-c")
        self.run_tool("ar", "cSr", "hidden.a", "k.o", "slim.o")
        self.run_tool("ar", "cSr", "seen.a", "k.o", "host.o")
        self.expect_unseen("slim.o", words)
        self.expect_unseen("hidden.a", "slim.o: ")
        self.assertEqual(self.gate("seen.a", code=0)["verdict"], "native")

    def test_gcc_lto(self) -> None:
        self.check_lto("gcc", "-ffat-lto-objects")
        self.build(
            "fat.o", section(80) + REGISTER, "-c", "-flto", "-ffat-lto-objects", compiler="gcc"
        )
        self.assertEqual(self.gate("fat.o", code=1)["verdict"], "fails")
        self.run_tool("ld", "-r", "k.o", "slim.o", "-o", "both.o")
        self.expect_unseen("both.o", "LTO")

    def test_clang_lto(self) -> None:
        self.check_lto("clang", "LLVM bitcode")

    def test_stripped_sections(self) -> None:
        self.build("k.o", section(80) + REGISTER, "-c")
        self.build("k.so", section(80) + REGISTER, "-shared")
        for name in ("k.o", "k.so"):
            for option in ("--remove-section=.nv_fatbin", "--rename-section=.nv_fatbin=.other"):
                self.run_tool("objcopy", option, name, "changed")
                self.expect_unseen("changed", ".nv_fatbin")
        wrapper = '__asm__(".pushsection .nvFatBinSegment,\\"aw\\"\\n.zero 24\\n.popsection");'
        self.build("k.so", section(80) + wrapper, "-shared")
        self.run_tool("objcopy", "--only-keep-debug", "k.so", "debug")
        self.expect_unseen("debug", ".nv_fatbin")

    def test_a_compressed_section(self) -> None:
        self.build("k.o", section(*[80] * 9).replace('.nv_fatbin,\\"a', '.debug_xyz,\\"'), "-c")
        self.run_tool("objcopy", "--compress-debug-sections=zlib", "k.o")
        data = (self.dir / "k.o").read_bytes()
        (self.dir / "k.o").write_bytes(data.replace(b".debug_xyz", b".nv_fatbin"))
        self.expect_unseen("k.o", "compressed")

    def test_nested_archives(self) -> None:
        self.build("a-name-too-long-for-a-header.o", section(80), "-c")
        self.build("k.o", section(90), "-c")
        (self.dir / "odd").write_text("a")
        self.run_tool("ar", "cr", "inner.a", "odd", "a-name-too-long-for-a-header.o")
        self.run_tool("ar", "cr", "outer.a", "odd", "inner.a", "k.o")
        report = self.gate("outer.a", code=1)
        self.assertEqual(report["verdict"], "partial")
        self.assertEqual(
            [image["member"] for image in report["images"]],
            ["inner.a(a-name-too-long-for-a-header.o)", "k.o"],
        )
        for _ in range(16):
            (self.dir / "outer.a").replace(self.dir / "inner.a")
            self.run_tool("ar", "cSr", "outer.a", "inner.a")
        self.expect_unseen("outer.a", "nested")

    def test_a_bsd_archive(self) -> None:
        self.build("k.o", section(80), "-c")
        member = b"kernel.o" + (self.dir / "k.o").read_bytes()
        header = f"!<arch>\n{'#1/8':48}{len(member):<10}`\n"
        (self.dir / "bsd.a").write_bytes(header.encode() + member)
        report = self.gate("bsd.a", code=1)
        self.assertEqual((report["verdict"], report["images"][0]["member"]), ("fails", "kernel.o"))

    def test_files_that_only_lead_to_code(self) -> None:
        self.build("k.o", section(90), "-c")
        self.run_tool("ar", "crT", "thin.a", "k.o")
        (self.dir / "script.so").write_text("/* GNU ld script */\nGROUP ( k.o )\n")
        self.run_tool("gzip", "-k", "k.o")
        for name, words in [
            ("thin.a", "thin"),
            ("script.so", "linker script"),
            ("k.o.gz", "no ELF"),
        ]:
            self.expect_unseen(name, words)
            data = (self.dir / name).read_bytes()
            self.run_tool("ar", "cr", f"{name}.a", "k.o")
            with (self.dir / f"{name}.a").open("ab") as archive:
                archive.write(f"{'member/':48}{len(data):<10}`\n".encode() + data)
            self.expect_unseen(f"{name}.a", words)


class LibraryTest(HostTest):
    def library(self, path: str, source: str, *flags: str) -> None:
        soname = f"-Wl,--no-as-needed,-soname,{os.path.basename(path)}"
        self.build(path, source, "-shared", soname, *flags)

    def program(self, source: str, *flags: str) -> None:
        self.build("bin/app", source + "int main(void) { return 0; }", "-Wl,--no-as-needed", *flags)

    def test_the_worst_file_decides(self) -> None:
        for own, linked, verdict, library in [
            ("", section(80), "fails", "libk.so"),
            ("", section(90), "native", "libk.so"),
            (section(90), section(80), "fails", "libk.so"),
            (section(90), section(80, 90), "partial", "libk.so"),
            (section(90), section(80, kind=1), "jit", "libk.so"),
            (section(80), section(90), "fails", None),
        ]:
            with self.subTest(verdict):
                self.library("bin/libk.so", linked)
                self.program(own, "bin/libk.so", "-Wl,-rpath,$ORIGIN")
                report = self.gate("bin/app", code=int(verdict in ("fails", "partial")))
                self.assertEqual(
                    (report["verdict"], report["gpus"][0]["library"]), (verdict, library)
                )
                self.mm67("inspect", "--gpu=9.0", "bin/app", code=int(verdict == "fails"))

    def test_libraries_are_found_where_ld_so_finds_them(self) -> None:
        for directory in ("rpath", "runpath", "env", "own"):
            self.library(f"{directory}/libk.so", section(90))
        old, new = "-Wl,--disable-new-dtags,-rpath,", "-Wl,--enable-new-dtags,-rpath,"
        self.library("mid/libplain.so", "", "env/libk.so")
        self.library("mid/libown.so", "", "env/libk.so", new + "$ORIGIN/../own")
        (self.dir / "link").symlink_to("bin/app")
        (self.dir / "foreign").mkdir()
        data = bytearray((self.dir / "env/libk.so").read_bytes())
        data[18:20] = struct.pack("<H", 243)  # RISC-V
        (self.dir / "foreign/libk.so").write_bytes(data)

        rpath, runpath = (f"/none:$ORIGIN/../mid:${{ORIGIN}}/../{d}" for d in ("rpath", "runpath"))
        for flags, path, expected in [
            (["env/libk.so", old + rpath], "env", "rpath"),
            (["env/libk.so", new + runpath], "env", "env"),
            (["env/libk.so", new + runpath], "foreign", "runpath"),
            (["env/libk.so"], "none;foreign:env", "env"),
            (["env/libk.so"], "", None),
            (["mid/libplain.so", old + rpath], "", "rpath"),
            (["mid/libplain.so", new + runpath], "", None),
            (["mid/libown.so", old + rpath], "", "own"),
            (["mid/libown.so", "env/libk.so", old + rpath], "", "rpath"),
        ]:
            with self.subTest(f"{flags} {path}"):
                self.program("", *flags, "-Wl,-rpath-link,env")
                env = {**os.environ, "LD_LIBRARY_PATH": path}
                (library,) = self.gate("link", code=int(not expected), env=env)["libraries"]
                found = library["path"] and (self.dir / library["path"]).resolve().parent.name
                trace = self.run_tool("env", "LD_TRACE_LOADED_OBJECTS=1", "./link", env=env)
                loaded = re.search(r"(\w+)/libk.so \(", trace)
                self.assertEqual((found, loaded and loaded[1]), (expected, expected))

    def test_libraries_that_need_each_other(self) -> None:
        self.library("libb.so", "")
        self.library("liba.so", section(90), "libb.so", "-Wl,-rpath,$ORIGIN")
        self.library("libb.so", section(80), "liba.so", "-Wl,-rpath,$ORIGIN")
        (library,) = self.gate("liba.so", code=1)["libraries"]
        self.assertEqual((library["name"], library["code"]), ("libb.so", ["sm_80"]))

    def test_a_library_that_cannot_be_read_fails_the_gate(self) -> None:
        self.library("bin/libk.so", section(90))
        self.program(section(90), "bin/libk.so", "-Wl,-rpath,$ORIGIN")
        library = self.dir / "bin/libk.so"
        for data, words in [
            (library.read_bytes()[:2000], "cut"),
            (b"INPUT(libk.so.1)\n", "linker script"),
            (fatbin(90, 2), "no shared library"),
            (None, "not found"),
        ]:
            library.unlink()
            if data:
                library.write_bytes(data)
            report = self.gate("bin/app", code=1)
            self.assertIn(words, report["libraries"][0]["error"])
            self.assertFalse(report["complete"])
            self.assertIn("could be read", self.mm67("inspect", "--gpu=9.0", "bin/app").stdout)
            self.assertTrue(self.gate("bin/app", "--exclude=libk.*", code=0)["complete"])

    def test_the_driver_is_not_looked_for(self) -> None:
        self.library("stubs/libcuda.so.1", "")
        self.program(section(90), "stubs/libcuda.so.1")
        self.assertEqual(self.gate("bin/app", code=0)["libraries"], [])

    def test_nvidias_libraries_are_partial_by_design(self) -> None:
        for code, verdict, own_verdict in [
            (section(80, 90), "native", "partial"),
            (section(80) + section(80, kind=1), "partial", "partial"),
            (section(80), "fails", "fails"),
        ]:
            self.library("bin/libcublas.so.13", code)
            self.program(
                section(90), "bin/libcublas.so.13", "-Wl,--disable-new-dtags,-rpath,$ORIGIN"
            )
            report = self.gate("bin/app", code=int(verdict != "native"))
            (gpu,) = report["libraries"][0]["gpus"]
            self.assertEqual(
                (report["verdict"], gpu["verdict"], gpu["by_design"]),
                (verdict, own_verdict, verdict == "native"),
            )


if __name__ == "__main__":
    if configured("MM67_HAVE_LIBELF") == "0":
        skip("this test needs a build with libelf")
    run_tests(needs_fixtures=False)
