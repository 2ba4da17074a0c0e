"""mm67 info and mm67 inspect as a user meets them, on machines that the mock driver plays."""

import os
import unittest
from pathlib import Path

from fixtures import ImageTest, configured, mock_driver, run_tests

TOOLKIT = int(configured("MM67_CUDA_VERSION"))
PTX = ".version 8.4\n.target sm_80\n.address_size 64\n.visible .entry k()\n{\nret;\n}\n"


class InfoTest(ImageTest):
    def expect_problem(self, problem: str, words: str, env: dict[str, str]) -> None:
        (info,) = self.json_lines("info", code=1, env=env)
        self.assertEqual((info["usable"], info["problem"]), (False, problem))
        self.assertIn(words, self.mm67("info", code=1, env=env).stdout)

    def test_the_stub_library(self) -> None:
        self.expect_problem("stub-driver", "stubs", mock_driver("", MOCK_INIT_ERROR="34"))

    @unittest.skipUnless(TOOLKIT, "built without CUDA")
    def test_an_old_driver(self) -> None:
        env = mock_driver("86", MOCK_VERSION="11080")
        self.expect_problem("old-driver", "Toolkit against driver:  fail", env)

    @unittest.skipIf(TOOLKIT, "built with CUDA")
    def test_a_build_without_cuda(self) -> None:
        self.expect_problem("cpu-build", "without CUDA", mock_driver("86"))

    def test_facts_are_the_drivers(self) -> None:
        (info,) = self.json_lines("info", code=1, env=mock_driver("37 90", MOCK_VERSION="13030"))
        old, new = info["gpus"]
        self.assertEqual(info["driver"], "13.3")
        expected = {"name": 'Mock "1"', "capability": "9.0", "cuda_arch": "90", "warps_per_sm": 64}
        expected.update(resident_threads=270336, shared_bytes_per_block_optin=232448)
        self.assertEqual({key: new[key] for key in expected}, expected)
        if TOOLKIT:
            self.assertEqual((old["code_fits"], old["driver_fits"]), (False, True))
            self.assertEqual(old["configure_option"], "--with-cuda-arch=37")


class InspectTest(ImageTest):
    def setUp(self) -> None:
        super().setUp()
        self.ptx = self.dir / "k.ptx"
        self.ptx.write_text(PTX)

    def test_without_a_gpu_there_is_no_verdict(self) -> None:
        report = self.inspect(self.ptx, env=mock_driver(""))
        (image,) = report["images"]
        self.assertEqual((image["kind"], image["arch"], image["size"]), ("ptx", "80", len(PTX)))
        self.assertIsNone(report["verdict"])

    def test_strict_does_not_pass_without_a_gpu(self) -> None:
        done = self.mm67("inspect", "--strict", "k.ptx", code=1, env=mock_driver(""))
        self.assertIn("nothing was judged", done.stderr)
        self.assertFalse(self.inspect(self.ptx, "--strict", code=1, env=mock_driver(""))["judged"])
        self.assertTrue(self.inspect(self.ptx, "--strict", env=mock_driver("90"))["judged"])

    def test_the_worst_installed_gpu_counts(self) -> None:
        report = self.inspect(self.ptx, code=1, env=mock_driver("90 75"))
        self.assertEqual([gpu["verdict"] for gpu in report["gpus"]], ["jit", "fails"])
        self.assertEqual(report["verdict"], "fails")

    def test_the_installed_driver_and_environment_count(self) -> None:
        for variables, error in [
            ({"MOCK_VERSION": "12020"}, 222),
            ({"CUDA_DISABLE_PTX_JIT": "1"}, 223),
        ]:
            env = mock_driver("90", **variables)
            self.assertEqual(
                self.inspect(self.ptx, code=1, env=env)["gpus"][0]["cuda_error"], error
            )
            self.assertEqual(self.inspect(self.ptx, "--gpu=9.0", env=env)["verdict"], "jit")

    def test_a_driver_is_named_either_way(self) -> None:
        for driver, code in [("12.4", 0), ("13", 0), ("550.54.15", 0), ("12.3", 1), ("545.23", 1)]:
            self.mm67("inspect", "k.ptx", "--gpu", "8.6", "--driver", driver, code=code)

    def test_a_failure_gives_the_error_and_the_fix(self) -> None:
        text = self.mm67("inspect", "k.ptx", "--gpu=7.5", code=1).stdout
        for words in (
            "compute_80",
            "fails",
            "209: no kernel image",
            "--with-cuda-arch=75",
            "-DCMAKE_CUDA_ARCHITECTURES=75",
            "-gencode arch=compute_75,code=sm_75",
        ):
            self.assertIn(words, text)

    def test_bad_options(self) -> None:
        for option in (
            "--gpu=",
            "--gpu=9",
            "--gpu=8.66",
            "--gpu=H100",
            "--gpu=-8.6",
            "--driver=",
            "--driver=12.",
            "--driver=340.1",
            "--driver=13000",
        ):
            self.assertIn(
                option.split("=")[0], self.mm67("inspect", option, "k.ptx", code=2).stderr
            )
        self.mm67("inspect", code=2)

    def test_a_bad_file_does_not_stop_the_rest(self) -> None:
        odd = 'a "b"\n\u00e9.ptx'
        (self.dir / odd).write_bytes(b"\xef\xbb\xbf" + PTX.replace("\n", "\r\n").encode())
        (self.dir / "cut").write_text(PTX[:-4])
        (self.dir / "empty").touch()
        os.mkfifo(self.dir / "fifo")
        names = ["missing", "cut", "empty", "fifo", ".", str(Path(__file__).resolve()), odd]
        reports = self.json_lines("inspect", "--gpu=8.0", *names, code=2)
        self.assertEqual([report["file"] for report in reports], names)
        self.assertEqual([bool(report["error"]) for report in reports], [True] * 6 + [False])
        self.assertIn(f"offset {len(PTX) - 4}", reports[1]["error"])
        self.assertEqual(reports[-1]["verdict"], "jit")


if __name__ == "__main__":
    run_tests(needs_fixtures=False)
