"""mm67 bench as a user runs it, on the CPU."""

import hashlib
import importlib.util
import json
import math
import statistics
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tool"))
from command import TOP, CommandTest

QUICK = ("bench", "--device=cpu", "--rounds=1", "--graph-ms=0.01")
TYPES = ["bf16", "f16", "f32", "split", "tf32", "f64", "emulated", "e4m3", "e5m2", "i8"]
ROWS = [
    ("a", "f32", 5, 6, 7, "nt", 2),
    ("b", "f64", 8, 8, 8, "nn", 1),
    ("a", "bf16", 9, 3, 1, "tn", 1),
]
COLUMNS = ("group", "type", "m", "n", "k", "trans", "batch")
LIST = "".join("\t".join(map(str, row)) + "\n" for row in ROWS)

# The ranges of m, n, k and the batch.
CLASSES = {
    "middle": [(200, 3000)] * 3 + [(1, 1)],
    "large": [(2000, 12000), (1000, 6000), (500, 4000), (1, 1)],
    "rows": [(1, 24), (2000, 12000), (1000, 12000), (1, 1)],
    "columns": [(2000, 12000), (1, 24), (1000, 12000), (1, 1)],
    "tall": [(100_000, 1_000_000), (1, 64), (4, 128), (1, 1)],
    "shallow": [(2000, 12000), (2000, 8000), (2, 128), (1, 1)],
    "deep": [(16, 600), (4, 600), (20_000, 200_000), (1, 1)],
    "batch": [(6, 120)] * 3 + [(500, 8000)],
}
DRAWN_TYPES = ["bf16", "f32", "f64", "tf32", "e4m3", "i8"]


class BenchTest(CommandTest):
    def report(self, *args: str, **how: Any) -> Any:
        return json.loads(self.mm67(*QUICK, "--json", *args, **how).stdout)

    def shapes(self, *args: str, **how: Any) -> list[tuple[Any, ...]]:
        return [tuple(row[c] for c in COLUMNS) for row in self.report(*args, **how)["results"]]

    def refused(self, cause: str, *args: str, **how: Any) -> None:
        done = self.mm67("bench", "--device=cpu", *args, code=2, **how)
        self.assertIn(cause, done.stderr)
        self.assertEqual(done.stdout, "")

    def listed(self, *args: str, **how: Any) -> list[tuple[Any, ...]]:
        heading, *lines = self.mm67("bench", "--list-shapes", *args, **how).stdout.splitlines()
        self.assertEqual(heading.split(), ["#", *COLUMNS])
        return [tuple(int(x) if x.isdigit() else x for x in line.split("\t")) for line in lines]

    def test_every_type_and_layout_is_timed_and_correct(self) -> None:
        layouts = ["nn", "nt", "tn", "tt"]
        rows = self.report(
            "-t", ",".join(TYPES), "--trans", ",".join(layouts), "--batch=2", "5x9x17"
        )["results"]
        self.assertEqual(
            [(r["type"], r["trans"]) for r in rows], [(t, x) for t in TYPES for x in layouts]
        )
        for row in rows:
            self.assertTrue(row["correct"])
            self.assertAlmostEqual(row["tflops"] * row["us"] * 1e6 / (2 * 5 * 9 * 17 * 2), 1, 4)
            self.assertIsNone(row["ratio"])

    def test_every_operation_is_timed_and_correct(self) -> None:
        chosen = ("-tf32,cemulated,csplit", "--trans=nt,tn", "--operation=gemm,syrk,herk,trsm")
        rows = self.report(*chosen, "--batch=2", "21x9x17")["results"]
        terms = {"gemm": 2 * 9 * 17, "syrk": 21 * 17, "herk": 21 * 17, "trsm": 9 * 21}
        self.assertEqual([r["operation"] for r in rows], list(terms) * 6)
        for row in rows:
            self.assertTrue(row["correct"])
            flops = terms[row["operation"]] * 21 * 2 * (1 if row["type"] == "f32" else 4)
            self.assertAlmostEqual(row["tflops"] * row["us"] * 1e6 / flops, 1, 4)
            self.assertEqual(row["fallback"], None if row["type"] == "f32" else 0)

    def test_layers_are_timed_and_correct(self) -> None:
        types = [
            base + grouped + gated
            for base in ("f16", "e4m3+scaled", "e5m2+scaled:t", "bf16+u4:32+zeros", "f16+mxfp4")
            for grouped in ("", "+grouped:3")
            for gated in ("", "+gated")
        ]
        rows = self.report("-t", ",".join(types), "--batch=3", "--bias", "9x260x160")["results"]
        self.assertEqual(
            [(r["type"], r["trans"]) for r in rows],
            [(t, "nt" if "+" in t else "nn") for t in types],
        )
        for row in rows:
            self.assertTrue(row["correct"], row["type"])
            flops = 2 * 9 * 260 * 160 * (1 if "grouped" in row["type"] else 3)
            self.assertAlmostEqual(row["tflops"] * row["us"] * 1e6 / flops, 1, 4)

    def test_rates_count_only_the_weights_that_are_read(self) -> None:
        """One row meets one expert of the 16."""
        weights = {"bf16": 2, "bf16+u4:64": 1 / 2 + 2 / 64, "bf16+mxfp4": 1 / 2 + 1 / 32}
        for name, each in weights.items():
            (row,) = self.report(f"-t{name}+grouped+gated", "--batch=16", "1x256x512")["results"]
            moved = 512 * 2 + 256 * 512 * each + 128 * 2
            self.assertAlmostEqual(row["tb_s"] * row["us"] * 1e6 / moved, 1, 4)

    def test_eager_calls_take_layers(self) -> None:
        layers = ("-te4m3+scaled+gated,bf16+u4:32+grouped", "--batch=3", "600x8x32")
        done = self.mm67("bench", "-dcpu", "--eager", "--rounds=1", "--json", *layers)
        self.assertTrue(json.loads(done.stdout)["correct"])

    def test_a_list_names_further_kernels(self) -> None:
        line = "a\tf32+gated\t4\t4\t4\tnn\t1\tkernel=cpu_loops"
        rows = self.report("-f-", input=line + " note # kernel=none\n")["results"]
        self.assertEqual([r["planned"] for r in rows], [True, False])
        self.assertEqual(rows[1]["kernel"], "cpu_loops")
        printed = self.mm67("bench", "--list-shapes", "-f-", input=line).stdout
        self.assertEqual(printed.splitlines()[1:], [line])
        done = self.mm67(*QUICK, "-f-", input=line + " kernel=none", code=1)
        self.assertIn("none", done.stderr)
        self.refused("use two lines", "-f-", input=line + " kernel=cpu_loops" * 51)

    def test_batches_as_arrays_of_pointers(self) -> None:
        report = self.report("--pointers", "--batch=5", "-tbf16,f64", "5x9x17")
        self.assertTrue(report["pointers"])
        self.assertEqual([row["correct"] for row in report["results"]], [True, True])

    def test_kinds_of_data_go_to_one_operand_or_both(self) -> None:
        rows = self.report("--data=relu,Softmax:normal,normal:graded", "20")["results"]
        self.assertEqual(
            [(r["type"], r["a_data"], r["b_data"], r["correct"]) for r in rows],
            [
                ("split", a, b, True)
                for a, b in (("relu", "relu"), ("softmax", "normal"), ("normal", "graded"))
            ],
        )

    def test_complex_types_are_drawn_on_request(self) -> None:
        rows = self.listed("--draw=1", "-tf32,cf32,cf64,csplit,ctf32")
        self.assertEqual(rows[:40], self.listed("--draw=1", "-tf32"))
        self.assertEqual([row[1] for row in rows[40::40]], ["cf32", "cf64", "csplit", "ctf32"])

    def test_error_is_that_of_the_output_type(self) -> None:
        self.assertAlmostEqual(self.report("64")["results"][0]["error"], 1.7e-3, delta=3e-4)
        self.assertLess(self.report("--out-type=f32", "64")["results"][0]["error"], 1e-6)

    def test_overflow_of_f16_is_not_a_wrong_result(self) -> None:
        (row,) = self.report("-ti8", "--out-type=f16", "16x16x4096")["results"]
        self.assertTrue(row["correct"])

    def test_means_are_geometric_and_of_the_planners_choice(self) -> None:
        report = self.report("-f-", "--kernel=*", input=LIST)
        for group, count in zip(report["groups"], (2, 1)):
            speeds = [
                r["tflops"]
                for r in report["results"]
                if r["planned"] and r["group"] == group["group"]
            ]
            self.assertEqual((group["shapes"], len(speeds)), (count, count))
            self.assertAlmostEqual(group["tflops"] / math.prod(speeds) ** (1 / count), 1, 4)

    def test_each_matching_kernel_has_one_row(self) -> None:
        names = self.mm67(*QUICK, "--list-kernels").stdout.split()
        rows = self.report("-tf32", "--kernel=cpu_*,cpu_loops", "8")["results"]
        self.assertIn("cpu_loops", names)
        self.assertCountEqual([r["kernel"] for r in rows], names)

    def test_table_has_a_value_under_each_heading(self) -> None:
        for more in (
            ["--bias"],
            ["--data=relu", "-tf32,split", "4"],
            ["--operation=gemm,herk", "-tf32"],
        ):
            lines = self.mm67(*QUICK, *more, "-f-", input=LIST).stdout.split("\n\n")[0].splitlines()
            heading, *rows = (line.split() for line in lines if not line.startswith("#"))
            self.assertEqual({len(row) for row in rows}, {len(heading)})
            values = [[row[heading.index(c)] for c in COLUMNS] for row in rows]
            self.assertIn(list(map(str, ROWS[0])), values)

    def test_lists_as_people_save_them(self) -> None:
        heading = "\t".join(COLUMNS) + "\n"
        for text in (
            LIST.rstrip(),
            LIST.replace("\n", "\r"),
            "\ufeff" + (heading + LIST).replace("\n", "\r\n"),
            "# comment\n\n" + LIST.replace("\t", "  ").replace("f32", "F32"),
            LIST.replace("\t", " \t ").replace("\n", "\t12.5\tnote\n\t\t\t\t\t\t\n"),
        ):
            with self.subTest(text):
                (self.dir / "my, list").write_bytes(text.encode())
                self.assertEqual(self.shapes("-f", "my, list"), ROWS)

    def test_a_groups_name_stays_text(self) -> None:
        name = 'up "proj" \\ %s é'
        report = self.report("-f-", input=f"{name}\tf32\t2\t2\t2\tnn\t1\n", encoding="utf-8")
        self.assertEqual([report[part][0]["group"] for part in ("results", "groups")], [name] * 2)

    def test_filters(self) -> None:
        self.assertEqual(self.shapes("-f-", "-ga", input=LIST), [ROWS[0], ROWS[2]])
        self.assertEqual(self.shapes("-f-", "-tf64,bf16", "--trans=tn", input=LIST), [ROWS[2]])

    def test_built_in_list_is_the_projects(self) -> None:
        chosen = ("-gskinny", "-tf32")
        self.assertEqual(self.shapes(*chosen), [("skinny", "f32", 1, 8192, 8192, "nt", 1)])
        self.refused(
            "no shape of group 'none'", "-f", str(TOP / "tools/bench/shapes.tsv"), "-gnone"
        )

    def test_a_printed_list_reads_back(self) -> None:
        self.assertEqual(self.listed("-f-", input=LIST), ROWS)
        text = self.mm67("bench", "--draw=3", "--list-shapes").stdout
        self.assertEqual(self.listed("-f-", input=text), self.listed("--draw=3"))

    def test_a_draw_has_five_shapes_in_each_cell(self) -> None:
        cells = [(group, kind) for kind in DRAWN_TYPES for group in CLASSES for _ in range(5)]
        self.assertEqual([row[:2] for row in self.listed("--draw=0")], cells)

    def test_a_seed_keeps_its_shapes(self) -> None:
        """Timings are recorded by seed, on other machines and with other releases."""
        text = self.mm67("bench", "--draw=1", "--list-shapes").stdout
        self.assertEqual(hashlib.sha256(text.encode()).hexdigest()[:16], "a5324fc200ed9fa2")

    def test_seeds_and_cells_have_their_own_shapes(self) -> None:
        rows = [r for seed in (1, 2, 2**32 - 1) for r in self.listed(f"--draw={seed}", "-glarge")]
        self.assertEqual(len({row[2:5] for row in rows}), 90)

    def test_filters_and_counts_leave_a_draws_shapes_alone(self) -> None:
        whole = self.listed("--draw=7")
        self.assertEqual(
            self.listed("--draw=7", "-gdeep,rows", "-tf64,i8", "--trans=nt"),
            [r for r in whole if r[0] in ("deep", "rows") and r[1] in ("f64", "i8") and "nt" in r],
        )
        more = self.listed("--draw=7", "--draw-count=8")
        self.assertEqual([row for i, row in enumerate(more) if i % 8 < 5], whole)

    def test_drawn_sizes_are_log_uniform_over_their_class(self) -> None:
        rows = self.listed("--draw=5", "--draw-count=500", "-tbf16,f32,f64,tf32")
        for group, ranges in CLASSES.items():
            drawn = [(m, n, k, batch) for g, _, m, n, k, _, batch in rows if g == group]
            for sizes, (least, most) in zip(zip(*drawn), ranges):
                with self.subTest(group=group, least=least, most=most):
                    self.assertTrue(least <= min(sizes) <= least * 1.02)
                    self.assertTrue(most * 0.98 <= max(sizes) <= most)
                    for edge in statistics.quantiles(sizes, n=4):
                        edge = int(edge) if edge <= 24 else int(edge) // 8 * 8
                        share = math.log((edge + 1) / least) / math.log((most + 1) / least)
                        found = sum(size <= edge for size in sizes) / len(sizes)
                        self.assertAlmostEqual(found, share, delta=0.04)

    def test_half_of_a_draw_is_aligned(self) -> None:
        rows = self.listed("--draw=5", "--draw-count=100", "-tbf16,f32,f64,tf32")
        self.assertEqual({row[5] for row in rows}, {"nn", "nt", "tn"})
        large = [all(size % 8 == 0 for size in row[2:5]) for row in rows if row[0] == "large"]
        self.assertAlmostEqual(statistics.mean(large), 0.5, delta=0.01)
        few = [row[2] % 8 == 0 for row in rows if row[0] == "rows"]
        self.assertLess(statistics.mean(few), 0.2)

    def test_drawn_8_bit_shapes_suit_cublas(self) -> None:
        for group, _, *sizes, trans, _ in self.listed("--draw=5", "--draw-count=50", "-te4m3,i8"):
            self.assertEqual(trans, "nt")
            for size, (least, most) in zip(sizes, CLASSES[group]):
                self.assertTrue(size % 16 == 0 and least <= size < most + 16)

    def test_a_draw_is_timed_briefly(self) -> None:
        chosen = ("--draw=1", "--draw-count=1", "-grows", "-tf32")
        report = json.loads(self.mm67("bench", "-dcpu", "--json", *chosen).stdout)
        self.assertEqual((report["draw"], report["rounds"], report["graph_ms"]), (1, 5, 1))
        (row,) = report["results"]
        self.assertEqual([tuple(row[c] for c in COLUMNS)], self.listed(*chosen))
        self.assertTrue(row["correct"])
        self.assertEqual((report["cells"], report["empty_us"]), ([], None))

    def test_eager_calls_are_timed_on_new_and_seen_shapes(self) -> None:
        eager = ("bench", "-dcpu", "--eager", "--rounds=1", "--trans=nt,tn", "--batch=2", "600x3x2")
        report = json.loads(self.mm67(*eager, "--json").stdout)
        self.assertTrue(report["correct"])
        self.assertEqual([x["trans"] for x in report["layers"]], ["nt", "tn"])
        self.assertEqual([row["shapes"] for row in report["results"]], ["new", "seen"])
        for row in report["results"]:
            self.assertTrue(0 < row["host_us"] <= row["wall_us"])
            self.assertIsNone(row["host_ratio"])
        table = [line.split() for line in self.mm67(*eager).stdout.splitlines() if line[0] != "#"]
        self.assertEqual([(x[0], len(x)) for x in table], [("shapes", 3), ("new", 3), ("seen", 3)])

    def test_eager_layers_are_bf16_weights_by_default(self) -> None:
        layers = self.listed("--eager")
        self.assertEqual([(row[1], row[5]) for row in layers], [("bf16", "nt")] * 4)

    def test_sweep_crosses_tile_edges_on_one_axis(self) -> None:
        rows = self.report("--sweep=k", "2x3x250")["results"]
        self.assertEqual({(r["group"], r["m"], r["n"]) for r in rows}, {("sweep-k", 2, 3)})
        self.assertEqual([r["k"] for r in rows[:6]], [1, 16, 127, 128, 129, 144])
        self.assertEqual(rows[-1]["k"], 528)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "needs Matplotlib")
    def test_sweep_is_plotted_once_it_has_a_peer(self) -> None:
        report = self.report("--sweep=n,k", "2x3x4")
        source, svg = self.dir / "sweep.json", self.dir / "sweep.svg"
        plot = [sys.executable, str(TOP / "build-aux/plot-sweep.py"), str(source), str(svg)]
        source.write_text(json.dumps(report))
        done = subprocess.run(plot, capture_output=True, text=True, check=False)
        self.assertIn("no sweep that was timed beside cuBLAS", done.stderr)

        for row in report["results"]:
            row["ratio"] = 2
        source.write_text(json.dumps(report))
        subprocess.run(plot, check=True)
        labels = set(ElementTree.parse(svg).getroot().itertext())
        self.assertLessEqual({"n (m = 2, k = 4)", "k (m = 2, n = 3)"}, labels)

    def test_epilogue_is_reported_with_its_cost(self) -> None:
        report = self.report("--bias=column", "--scales", "--activation=silu", "20")
        self.assertEqual(
            (report["bias"], report["scales"], report["activation"]), ("column", True, "silu")
        )
        (row,) = report["results"]
        self.assertTrue(row["correct"])
        self.assertGreater(row["epilogue_cost"], 0)

    def test_a_shape_that_cannot_run_fails_but_spares_the_rest(self) -> None:
        done = self.mm67(*QUICK, "--json", "2000000000", "4", code=1)
        self.assertIn("the operands take", done.stderr)
        self.assertEqual([r["m"] for r in json.loads(done.stdout)["results"]], [4])

    def test_modes_that_need_a_gpu_say_so(self) -> None:
        for mode in ("--ladder", "--host", "--footprint"):
            self.assertIn(f"{mode} needs a GPU", self.mm67("bench", "-dcpu", mode, code=1).stderr)

    def test_bad_lists_name_the_line_and_the_cause(self) -> None:
        for line, cause in (
            ("a f32 1 2 3 nn", ":4: 6 of the 7 columns"),
            ("a f33 1 2 3 nn 1", ":4: type is 'f33'"),
            ("a f32 0 2 3 nn 1", ":4: m is '0'"),
            ("a f32 1 2.5 3 nn 1", ":4: n is '2.5'"),
            ("a f32 1 2 99999999999999999999 nn 1", ":4: k is '9999"),
            ("a f32 1 2 3 n 1", ":4: trans is 'n'"),
            ("a f32 1 2 3 nn -1", ":4: batch is '-1'"),
            ("a" * 64 + " f32 1 2 3 nn 1", "at most 63 bytes"),
            ("a" * 5000, ":4: not a line"),
        ):
            with self.subTest(cause):
                self.refused(cause, "-f-", input=LIST + line + "\n")
        self.refused("no shape is selected", "-f-", input="")
        self.refused("cannot open absent", "-fabsent")
        self.refused("cannot read .", "-f.")

    def test_bad_usage(self) -> None:
        for cause, *args in (
            ("a shape is '4x4'", "4x4"),
            ("a shape is '4x4x4x4'", "4x4x4x4"),
            ("--type is 'f8'", "-tf32,f8", "4"),
            ("at most one each", "-tbf16+gated+gated"),
            ("at most one each", "-tbf16+u4:48"),
            ("at most one each", "-tbf16+u4+mxfp4"),
            ("at most one each", "-tbf16+"),
            ("to take +scaled", "-tbf16+scaled"),
            ("to take 4-bit", "-tf32+u4"),
            ("to take +zeros", "-tf16+mxfp4+zeros"),
            ("a real type", "-tcf32+grouped"),
            ("an even n", "-tf16+gated", "5"),
            ("need nt or tt", "-tf16+u4", "--trans=nn", "128"),
            ("need a plain type", "-tf16+grouped", "--pointers", "4"),
            ("--trans is 'x'", "--trans=x"),
            ("--out-type is 'i8'", "--out-type=i8", "4"),
            ("--sweep", "--sweep=q"),
            ("--data is 'relu:'", "--data=relu:"),
            ("--data needs a type of 32 bits", "--data=relu", "-ti8", "4"),
            ("--operation is 'gemv'", "--operation=gemv"),
            ("--operation needs a type of 32 bits", "--operation=trsm", "-tf16", "4"),
            ("--operation=syrk takes no", "--operation=gemm,syrk", "--pointers"),
            ("need a real type", "-tcf32", "--bias", "4"),
            ("go with none of", "--eager", "--pointers"),
            ("--rounds", "--rounds=0"),
            ("--graph-ms is '0'", "--graph-ms=0"),
            ("--batch goes with sizes", "--batch=2"),
            ("matches 'sm*'", "-ksm*", "4"),
            ("go with --host", "--memory=1G"),
            ("--host takes no", "--host", "--bias"),
            ("--footprint takes only", "--footprint", "64"),
            ("--footprint takes only", "--footprint", "--draw=1"),
            ("--footprint takes only", "--footprint", "--eager"),
            ("--host takes no", "--host", "--back-to-back"),
            ("--draw is 'x'", "--draw=x"),
            ("--draw is -1", "--draw=-1"),
            ("--draw-count is 0", "--draw=1", "--draw-count=0"),
            ("--draw-count goes with --draw", "--draw-count=3"),
            ("--draw takes no sizes", "--draw=1", "64"),
            ("no shape of group 'square'", "--draw=1", "-gsquare"),
            ("no shape is selected", "--draw=1", "-tf16"),
            ("--list-shapes takes no", "--list-shapes", "--json"),
            ("--eager takes no", "--eager", "--draw=1"),
            ("--eager takes no", "--eager", "--sweep=m"),
            ("needs at least 1200", "--eager", "1199x2x2"),
            ("needs at least 1200", "--eager", "600x2x2", "700x2x2"),
            ("takes at most 40", "--eager", *["2000"] * 41),
        ):
            with self.subTest(cause):
                self.refused(cause, *args)


if __name__ == "__main__":
    unittest.main()
