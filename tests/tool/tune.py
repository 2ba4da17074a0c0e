"""The planner's models against the kept timings, and the tools that fit them."""

import importlib.util
import re
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

from command import MM67, TOP, CommandTest

BUILD = Path(MM67).parent
TUNE = BUILD / "tools/tune/tune"
KEPT = TOP / "tools/tune/h100.tsv"
HOPPER = "lib/kernels/sm90/fitted.c"
SOURCES = [
    HOPPER,
    "lib/kernels/common/fitted.c",
    "lib/kernels/small_batched/fitted.c",
    "lib/kernels/multistage/tiles.def",
]


def tune(*args, **how):
    return subprocess.run([TUNE, *args], capture_output=True, text=True, check=True, **how).stdout


def constant(top, name):
    return float(re.findall(rf"\.{name} = (.*),", (top / HOPPER).read_text())[0])


def percentages(line):
    return [float(x) for x in re.findall(r"([\d.]+)%", line)]


@unittest.skipUnless(importlib.util.find_spec("numpy"), "needs python3-numpy")
@unittest.skipIf("MM67_FEW_TILES 1" in (BUILD / "config.h").read_text(), "needs all tiles")
class FitTest(CommandTest):
    def setUp(self):
        super().setUp()
        for name in SOURCES:
            (self.dir / name).parent.mkdir(parents=True)
            shutil.copyfile(TOP / name, self.dir / name)
        # With the times that the models themselves give.
        self.lines = [
            line.split() for line in tune("list", "-", input=tune("draw", "40")).splitlines()
        ]

    def fit(self, *options, timings=None, code=0):
        if not timings:
            timings = self.dir / "timings"
            timings.write_text("".join("\t".join(line) + "\n" for line in self.lines))
        command = [sys.executable, TOP / "tools/tune/fit.py", TUNE, timings, self.dir, *options]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        self.assertEqual(done.returncode, code, done.stderr)
        return done.stdout + done.stderr

    @unittest.skipUnless(KEPT.exists(), "a tarball has no timings")
    def test_the_choice_loses_little_on_the_kept_timings(self):
        count, whole, by_group, by_type = self.fit("--score", timings=KEPT).splitlines()
        self.assertIn(" 0 of configs that are not on offer", count)
        error, loss, worst = percentages(whole)
        self.assertLess(error, 8)
        self.assertLess(loss, 2.2)
        self.assertLess(worst, 80)
        self.assertLess(max(percentages(by_group + by_type)), 4)

    def test_the_models_agree_with_their_own_times(self):
        self.lines[0][-1] = "sm90_retired,c1x1=5"
        report = self.fit("--score")
        self.assertIn("of 40 shapes, and 1 of configs that are not on offer", report)
        self.assertIn("mean error 0.0%, the choice loses 0.0%", report)
        for name in SOURCES:
            self.assertEqual((self.dir / name).read_text(), (TOP / name).read_text())

    def test_a_slower_launch_is_found(self):
        for line in self.lines:
            for i, (config, time) in enumerate(field.split("=") for field in line[7:]):
                line[7 + i] = f"{config}={float(time) + 2 * config.startswith('sm90')}"
        self.fit("--inertia=0.01")
        self.assertAlmostEqual(constant(self.dir, "launch"), constant(TOP, "launch") + 2, delta=0.3)
        self.assertAlmostEqual(constant(self.dir, "dram") / constant(TOP, "dram"), 1, delta=0.05)
        self.assertIn("run make", self.fit(code=1))

    def test_a_list_of_shapes_is_refused(self):
        self.lines = [line[:7] for line in self.lines]
        self.assertIn("is not the output of tune time", self.fit(code=1))

    def test_timings_with_features_are_refused(self):
        next(line for line in self.lines if line[1] == "bf16")[1] = "bf16+gated"
        self.assertIn("is not the output of tune time", self.fit(code=1))


class ListTest(unittest.TestCase):
    def test_features_but_block_scales_are_passed_over(self):
        types = ["bf16+gated", "e4m3+scaled", "f32", "bf16+grouped", "bf16+u4"]
        shapes = "".join(f"layer {name} 256 256 256 nt 1\n" for name in types)
        done = subprocess.run(
            [TUNE, "list", "-"], input=shapes, capture_output=True, text=True, check=True
        )
        self.assertEqual([line.split()[1] for line in done.stdout.splitlines()], types[1:3])
        self.assertEqual(
            re.findall(r"passed over shape \d, (\S+):", done.stderr), types[:1] + types[3:]
        )


if __name__ == "__main__":
    unittest.main()
