"""Holds mm67 inspect and mm67 info to what really happens on the first GPU."""

import json
import os
import re
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from fixtures import FIXTURES, MM67, ImageTest, run_tests, skip

PROGRAMS = ["80-real", "90a-real", "75-virtual", "mixed"]
PROGRAMS += ["rdc-75", "rdc-75-virtual", "rdc-75-real", "rdc-half-ptx"]
PROGRAMS += ["rdc-mixed", "rdc-real", "rdc-linked-75"]


def ask(env: dict[str, str], *args: str) -> list[Any]:
    done = subprocess.run([MM67, *args, "--json"], env=env, stdout=subprocess.PIPE, check=False)
    return [json.loads(line) for line in done.stdout.splitlines()]


def environment(**variables: str) -> dict[str, str]:
    """The driver's own cache would let PTX run without being compiled."""
    return {**os.environ, "CUDA_CACHE_DISABLE": "1", **variables}


def launch(path: Path, env: dict[str, str]) -> list[int]:
    return [int(error) for error in subprocess.check_output([path], env=env, timeout=120).split()]


class LaunchTest(ImageTest):
    def confirm(self, paths: list[Path], env: dict[str, str]) -> list[str]:
        reports = ask(env, "inspect", *map(str, paths))
        with ThreadPoolExecutor(4) as pool:
            launches = list(pool.map(lambda path: launch(path, env), paths))
        self.assertEqual(len(reports), len(paths))
        for path, report, errors in zip(paths, reports, launches):
            gpu = report["gpus"][0]
            print(f"{path.name}: {gpu['verdict']} {gpu['cuda_error']}; launches gave {errors}")
            with self.subTest(path.name):
                failures = {"native": 0, "jit": 0, "partial": 1, "fails": 2}[gpu["verdict"]]
                self.assertEqual(sum(error != 0 for error in errors), failures)
                earlier = re.search(r"the error may be (\d+)", gpu["reason"])
                self.assertIn(int(earlier[1]) if earlier else gpu["cuda_error"], errors)
        return [report["gpus"][0]["verdict"] for report in reports]

    def test_each_verdict(self) -> None:
        paths = [FIXTURES / name for name in PROGRAMS]
        usual = self.confirm(paths, environment())
        without_jit = self.confirm(paths, environment(CUDA_DISABLE_PTX_JIT="1"))
        # What is said to be native ran again, and what is said to need PTX no longer did.
        self.assertEqual([v == "native" for v in usual], [v == "native" for v in without_jit])

    def test_forced_jit(self) -> None:
        paths = [FIXTURES / name for name in ("90a-real", "rdc-75", "rdc-real")]
        self.confirm(paths, environment(CUDA_FORCE_PTX_JIT="1"))

    def test_ptx_newer_than_the_driver(self) -> None:
        original, future = FIXTURES / "75-virtual", self.dir / "future"
        data = bytearray(re.sub(rb"\.version \d\.\d", b".version 9.9", original.read_bytes()))
        for image in self.inspect(original, "--gpu=9.0")["images"]:
            if image["kind"] == "ptx":
                struct.pack_into("<HH", data, image["module"] + 16 + 24, 9, 9)
        future.write_bytes(data)
        future.chmod(0o755)
        self.assertEqual(self.confirm([future], environment()), ["fails"])

    def test_info_predicts_its_own_launch(self) -> None:
        (info,) = self.json_lines("info")
        for gpu in info["gpus"]:
            self.assertTrue(gpu["usable"] and gpu["code_fits"] and gpu["driver_fits"], gpu)
            self.assertEqual(gpu["verdict"], "jit" if gpu["launched_from_ptx"] else "native")

    def test_hidden_gpus(self) -> None:
        (info,) = self.json_lines("info", code=1, env=environment(CUDA_VISIBLE_DEVICES=""))
        self.assertEqual(info["problem"], "hidden")


if __name__ == "__main__":
    (machine,) = ask(environment(), "info")
    if machine["problem"] and os.environ.get("MM67_REQUIRE_GPU") == "1":
        sys.exit(f"FAIL: MM67_REQUIRE_GPU=1, but {machine['cause']}")
    if machine["problem"]:
        skip(f"no GPU: {machine['cause']}")
    run_tests(needs_fixtures=True)
