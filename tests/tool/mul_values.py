"""mm67 mul gives the right values or refuses, on the default device: a GPU if there is one."""

import itertools
import unittest

from mul_numpy import Array, NumpyTest, np


class ValueTest(NumpyTest):
    def refuse(self, cause: str, a: Array, b: Array, *args: str, **extras: Array) -> None:
        (self.dir / "c.npy").write_text("precious")
        done = self.mm67("mul", *self.save(a, b, **extras), *args, "-o", "c.npy", code=2)
        self.assertIn(cause, done.stderr)
        self.assertEqual((self.dir / "c.npy").read_text(), "precious")


def one(value: float, dtype: str) -> Array:
    return np.full((1, 1), value, dtype)


class Types(ValueTest):
    def test_c_holds_its_addend(self) -> None:
        for name, addend, value, dtype in (
            ("f16", "f2", 0.5, "f2"),
            ("f16", "i1", 100, "f2"),
            ("f16", "f4", 2049, "f4"),
            ("f16", "i2", 2049, "f4"),
            ("bf16", "f2", 1025, "f4"),
            ("f16", "f8", 0.1, "f8"),
            ("f32", "f8", 0.1, "f8"),
            ("f32", "i4", 2**24 + 1, "f8"),
            ("e4m3", "f8", 0.1, "f8"),
            ("i8", "i4", 2**24 + 1, "i4"),
            ("i8", "f4", 0.5, "f8"),
            ("i8", "i8", 2**40 + 1, "f8"),
        ):
            with self.subTest(type=name, addend=addend):
                two = one(2, "f2")
                c = self.mul(two, two, f"--type={name}", addend=one(value, addend))
                self.assert_same(c, one(value + 4, "f8"), dtype)

    def test_out_type_may_round_the_addend(self) -> None:
        zero = one(0, "f2")
        c = self.mul(zero, zero, "--out-type=f16", addend=one(2049, "f4"))
        self.assert_same(c, one(2048, "f2"), "f2")
        self.refuse("--out-type=f64", zero, zero, addend=one(1, "g"))

    def test_an_f64_result_still_rounds_the_inputs(self) -> None:
        c = self.mul(one(2049, "f8"), one(1, "f8"), "--type=f16", "--out-type=f64")
        self.assert_same(c, one(2048, "f8"))

    def test_each_8_bit_float_is_read_as_itself(self) -> None:
        np.save(self.dir / "e4m3", one(0x3C, "u1").view("V1"))  # 1.5, but 1 as E5M2
        saved = (self.dir / "e4m3.npy").read_bytes()
        (self.dir / "e5m2.npy").write_bytes(saved.replace(b"|V1", b"<f1"))
        for args, value in (
            ("e5m2.npy e5m2.npy", 1),
            ("e5m2.npy e5m2.npy --type=e4m3", 1),
            ("e4m3.npy e5m2.npy --type=e4m3 --bias=e5m2.npy", 2.5),
        ):
            self.assert_same(self.mul_files(*args.split()), one(value, "f4"), "f4")
        done = self.mm67("mul", "e4m3.npy", "e5m2.npy", "--type=e5m2", code=2)
        self.assertIn("--type=e4m3", done.stderr)


class Overflow(ValueTest):
    def test_on_the_way_in(self) -> None:
        x = one(1, "f4")
        for cause in ("is 1e+400", "scale it down"):
            self.refuse(cause, np.array([["1e400"]]).astype("g"), x)
        self.refuse("f32 holds only", x, x, bias=one(1e39, "f8"))
        self.refuse("range of f64", x, x, "--alpha=1e-400")
        for option in ("--alpha=1e39", "--alpha=1e-46", "--beta=-1e39"):
            self.refuse("--out-type=f64", x, x, option, addend=x)
        self.assert_same(self.mul(x, x, "--alpha=1e39", "--out-type=f64"), one(1e39, "f8"))

    def test_an_input_that_does_not_fit_names_options_that_serve(self) -> None:
        for name, value, options, remedy in (
            ("a", 1e30, "-tf16", "--type=f32"),
            ("b", 1e60, "-tf16", "--type=f64"),
            ("a", 0.5, "-ti8", "--type=f32"),
            ("a", np.inf, "-te4m3", "--type=f32"),
            ("a", 1e30, "-te4m3 --out-type=bf16", "--type=f32 --out-type=f32"),
            ("b", 1e60, "-tf16 --out-type=f32", "--type=f64 --out-type=f64"),
            ("a", 1e60, "-tf32 --precision=tf32", "--type=f64 --out-type=f64 --precision=default"),
            ("addend", 1e30, "-tf16 --out-type=f16", "--out-type=f32"),
            ("addend", 1e60, "-tf16 --out-type=f16", "--out-type=f64"),
            ("addend", 0.5, "-ti8 --out-type=i32", "--out-type=f64"),
            ("bias", 1e60, "-tf32", "--out-type=f64"),
            ("row_scale", 1e60, "-tf16", "--out-type=f64"),
            ("col_scale", 1e60, "-ti8", "--out-type=f64"),
        ):
            with self.subTest(name=name, value=value, options=options):
                x = {"a": one(1, "f4"), "b": one(1, "f4"), name: one(value, "f8")}
                a, b = x.pop("a"), x.pop("b")
                self.refuse(f"; give {remedy}\n", a, b, *options.split(), **x)
                c = self.mul(a, b, *options.split(), *remedy.split(), **x)
                np.testing.assert_allclose(c, value + (name in ("addend", "bias")), rtol=2**-24)

    def test_in_the_result(self) -> None:
        a = np.full((2, 2), 300, "f2")
        self.refuse("--out-type=f32", a, a)
        self.assert_same(self.mul(a, a, "--out-type=f32"), np.full((2, 2), 180000), "f4")
        for name in ("f32", "bf16"):
            self.refuse("--out-type=f64", one(1e20, "f4"), one(-1e20, "f4"), f"--type={name}")
        self.refuse("scale the inputs", one(1e200, "f8"), one(1e200, "f8"))
        self.refuse("--out-type=f32", one(8, "f2"), one(8, "f2"), addend=one(65504, "f2"))

    def test_behind_an_activation(self) -> None:
        a, b = one(2.0**70, "f4"), one(-(2.0**70), "f4")
        options = (f"--alpha={2.0**-120}", "--activation=relu")
        np.save(self.dir / "bias", one(2**21, "f4"))
        done = self.mm67("mul", *self.save(a, b), *options, "--bias=bias.npy", code=None)
        # The CPU's sums are F64 and a GPU's F32, so it is right or refused, but never 0.
        self.assertIn((done.returncode, done.stdout), ((0, "1048576\n"), (2, "")))
        self.refuse("overflows", one(1e200, "f8"), one(-1e200, "f8"), *options)
        c = self.mul(one(300, "f2"), one(-300, "f2"), "--activation=relu")
        self.assert_same(c, one(0, "f2"), "f2")

    def test_inf_and_nan_spread_but_excuse_only_what_they_reach(self) -> None:
        shapes = {
            "a": (2, 3, 4),
            "b": (4, 5),
            "addend": (2, 3, 5),
            "bias": (5,),
            "row_scale": (2, 3, 1),
            "col_scale": (1, 5),
        }
        for name, special, order in itertools.product(shapes, (np.inf, np.nan), "CF"):
            with self.subTest(name=name, special=special, order=order):
                x = {key: np.ones(shape, "f2", order) for key, shape in shapes.items()}
                x["a"][0, 0, 0] = x["b"][1, 1] = 300
                x[name].flat[-1] = special
                expected = x["row_scale"] * x["col_scale"] * (x["a"] @ x["b"])
                self.assert_same(self.mul(**x), expected + x["addend"] + x["bias"], "f2")
                x["b"][0, 2] = 300
                self.refuse("at matrix 0, row 0, column 2", **x)


class Underflow(ValueTest):
    def test_a_scale_keeps_its_digits_or_is_refused(self) -> None:
        a = np.full((2, 1), 2.0**63, "f4")
        cases = ((1e-50, 1), (-1.2345e-44, 1), (1e-44, 2.0**40), (1e-30, 2.0**-100))
        for name, (value, alpha) in itertools.product(("row_scale", "col_scale"), cases):
            with self.subTest(name=name, value=value, alpha=alpha):
                x = {name: np.array([0, value])}
                self.refuse("give --out-type=f64", a, a.T, f"--alpha={alpha}", **x)
                c = self.mul(a, a.T, f"--alpha={alpha}", "--out-type=f64", **x)
                self.assertEqual(c[1, 1], value * alpha * 2.0**126)

    def test_zero_normal_and_unread_scales_pass(self) -> None:
        a = np.full((2, 1), 2.0**63, "f4")
        c = self.mul(a, a.T, row_scale=np.array([0, 2.0**-126]))
        self.assert_same(c, np.array([[0, 0], [1, 1]]), "f4")
        c = self.mul(a, a.T, "--alpha=0", row_scale=one(1e-50, "f8"))
        self.assert_same(c, np.zeros((2, 2)), "f4")

    def test_a_scale_too_small_for_f64(self) -> None:
        a = one(1e150, "f8")
        self.refuse("into A or B", a, a, col_scale=np.array([["1e-400"]]).astype("g"))


class Integers(ValueTest):
    def test_inputs_that_f64_would_round(self) -> None:
        big, unit = one(2**53 + 1, "i8"), one(1, "i8")
        self.refuse("9007199254740993, which f64 would round", big, unit)
        self.refuse("18446744073709551615", one(1, "f8"), one(2**64 - 1, "u8"))
        self.refuse("--type=f64", unit, unit, "--type=f16", addend=big)
        self.refuse("--type=f64", unit, unit, f"--alpha={2**53 + 1}")
        self.assert_same(self.mul(big, unit, "--type=f64"), one(2**53, "f8"))

    def test_text_that_f64_would_round(self) -> None:
        np.save(self.dir / "unit", one(1, "i8"))
        for entries, code in (([2**53 + 1], 2), ([2**53, 1], 2), ([10**30], 2), ([2**60, 2**9], 0)):
            lines = ["%%MatrixMarket matrix coordinate integer general", f"1 1 {len(entries)}"]
            lines += [f"1 1 {entry}" for entry in entries]
            (self.dir / "a.mtx").write_text("\n".join(lines) + "\n")
            done = self.mm67("mul", "a.mtx", "unit.npy", code=code)
            self.assertEqual(done.stdout, "" if code else f"{sum(entries)}\n")
            self.mm67("mul", "a.mtx", "unit.npy", "--type=f64")

    def test_large_products_pass_exactly_when_they_are_exact(self) -> None:
        """Multiples of 2^50 are exact in F64 whatever the order of the sums; one more is not."""
        lefts, rights = ((4,), (3, 4), (2, 3, 4)), ((4,), (4, 5), (2, 4, 5))
        for left, right, order in itertools.product(lefts, rights, "CF"):
            with self.subTest(left=left, right=right, order=order):
                a = (self.integers(*left, low=1).astype("i8") << 30).copy(order)
                b = (self.integers(*right, low=1).astype("i8") << 20).copy(order)
                addend = np.array(self.integers(*(a @ b).shape) * 2**50, "i8", order=order)
                x = {"addend": addend, "row_scale": one(3, "i2"), "bias": one(2**50, "i8")}
                c = self.mul(a, b, "--alpha=-5", "--beta=2", **x)
                self.assert_same(c, -15 * (a @ b) + 2 * addend + 2**50)
                addend.flat[-1] = 1
                self.refuse("pass 2^53", a, b, "--alpha=-5", **x)

    def test_scales_and_biases_of_large_products(self) -> None:
        a, b = self.integers(2, 3, 4).astype("i8") << 52, self.integers(4, 5).astype("i8")
        rows, cols = self.integers(2, 3, 1).astype("i1"), self.integers(5).astype("i1")
        for shape in ((5,), (3, 1), (2, 1, 5)):
            bias = self.integers(*shape).astype("i8") << 52
            c = self.mul(a, b, "--activation=relu", row_scale=rows, col_scale=cols, bias=bias)
            self.assert_same(c, np.maximum(rows * cols * (a @ b) + bias, 0))

    def test_a_rounded_sum_that_cancels(self) -> None:
        a, b = np.array([2**27 + 1, -(2**27)]), np.array([2**27 + 1, 2**27 + 2])
        for activation in ("none", "relu"):
            done = self.mm67("mul", *self.save(a, b), f"--activation={activation}", code=None)
            self.assertIn((done.returncode, done.stdout), ((0, "1\n"), (2, "")))

    def test_sums_of_i8(self) -> None:
        a = np.full((1, 2**17), -128, "i1")
        for options in ((), ("--alpha=0.5",), ("--out-type=f32",), ("--activation=relu",)):
            self.refuse("would wrap", a, a.T, "--type=i8", *options)
        self.assert_same(self.mul(a, a.T, "--type=i8", "--out-type=f64"), one(2**31, "f8"))
        b = a.T.copy()
        b[0] = 0
        self.assert_same(self.mul(a, b, "--type=i8"), one(2**31 - 2**14, "i4"), "i4")
        self.assert_same(self.mul(a, b, "--type=i8", "--alpha=0.5"), one(2**30 - 2**13, "f4"), "f4")
        self.refuse("would wrap", a, b, "--type=i8", addend=one(2**14, "i4"))

    def test_i8_with_an_f32_result(self) -> None:
        a = np.full((1, 1101), 127, "i1")
        self.refuse("pass 2^24", a, a.T, "--type=i8", "--activation=relu")
        c = self.mul(a, a.T, "--type=i8", "--out-type=f32")
        self.assert_same(c, one(1101 * 127**2, "f4"), "f4")

    def test_are_printed_in_full(self) -> None:
        for value, dtype in ((2**25, "f4"), (10**15, "f8"), (2**62, "i8")):
            done = self.mm67("mul", *self.save(one(value, dtype), one(1, dtype)))
            self.assertEqual(done.stdout, f"{value}\n")


if __name__ == "__main__":
    unittest.main()
