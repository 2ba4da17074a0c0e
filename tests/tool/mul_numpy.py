"""mm67 mul against NumPy, on files that NumPy and SciPy write and read.

File formats are tried on the CPU, and arithmetic on the default device: a GPU if there is one.
"""

import importlib.util
import itertools
import math
import sys
import unittest
from typing import Any

from command import CommandTest

try:
    import numpy as np
except ImportError as missing:
    print(f"SKIP: {missing}; install python3-numpy")
    sys.exit(77)

Array = Any
needs_scipy = unittest.skipUnless(importlib.util.find_spec("scipy"), "install python3-scipy")


class NumpyTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.random = np.random.default_rng(67)

    def integers(self, *shape: int, low: int = -3) -> Array:
        """Values that every type holds, and whose products are exact."""
        return self.random.integers(low, 4, shape).astype(float)

    def mul_files(self, *args: str) -> Array:
        self.mm67("mul", *args, "-o", "c.npy")
        return np.load(self.dir / "c.npy")

    def save(self, a: Array, b: Array, **extras: Array) -> "list[str]":
        """Saves the operands, and gives the arguments that name them."""
        for name, array in {"a": a, "b": b, **extras}.items():
            np.save(self.dir / name, array)
        return ["a.npy", "b.npy", *(f"--{name.replace('_', '-')}={name}.npy" for name in extras)]

    def mul(self, a: Array, b: Array, *args: str, **extras: Array) -> Array:
        return self.mul_files(*self.save(a, b, **extras), *args)

    def assert_same(self, actual: Array, expected: Array, dtype: str = "f8") -> None:
        self.assertEqual((actual.shape, actual.dtype), (expected.shape, np.dtype(dtype)))
        np.testing.assert_array_equal(actual, expected)


class Formats(NumpyTest):
    def test_dtypes_and_orders(self) -> None:
        for code, endian, order in itertools.product("?bBhHiIqQefdg", "<>", "CF"):
            dtype = np.dtype(code).newbyteorder(endian)
            with self.subTest(dtype=dtype.str, order=order):
                a = self.integers(3, 5, low=-3 if dtype.kind in "if" else 0).astype(dtype, order)
                b = self.integers(5, 4, low=0).astype(dtype, order)
                expected = a.astype(float) @ b.astype(float)
                self.assert_same(self.mul(a, b, "-dcpu"), expected, code if code in "ef" else "d")

    def test_mixed_types_take_the_wider(self) -> None:
        a, b = self.integers(3, 5), self.integers(5, 4)
        for left, right, result in (("f2", "f4", "f4"), ("f8", "f4", "f8"), ("f4", "i1", "f8")):
            self.assert_same(self.mul(a.astype(left), b.astype(right), "-dcpu"), a @ b, result)

    def test_a_conversion_on_several_threads(self) -> None:
        a, b = self.integers(1001, 1003).astype(">i2"), self.integers(1003, 2)
        self.assert_same(self.mul(a, b, "-dcpu"), a @ b)
        a[600, 7] = a[1000, 1002] = 128
        np.save(self.dir / "a", a)
        done = self.mm67("mul", "a.npy", "b.npy", "--type=i8", code=2)
        self.assertIn("row 600, column 7 is 128", done.stderr)

    def test_format_versions(self) -> None:
        a = self.integers(4, 4)
        for version in ((1, 0), (2, 0), (3, 0)):
            with open(self.dir / "a.npy", "wb") as file:
                np.lib.format.write_array(file, a, version)
            self.assert_same(self.mul_files("-dcpu", "a.npy", "a.npy"), a @ a)

    def test_raw_bfloat16(self) -> None:
        def raw(x: Array) -> Array:
            return (x.astype("f4").view("u4") >> 16).astype("u2").view("V2")

        a, b, bias = self.integers(3, 5), self.integers(5, 4), self.integers(4)
        product = self.mul(raw(a), raw(b), "-dcpu", "--type=bf16", bias=raw(bias))
        self.assert_same(product, a @ b + bias, "f4")
        self.assertIn("--type=bf16", self.mm67("mul", "a.npy", "b.npy", code=2).stderr)

    @needs_scipy
    def test_matrix_market_from_scipy(self) -> None:
        import scipy.io
        import scipy.sparse

        np.save(self.dir / "identity", np.eye(6))
        for field, symmetry, sparse in itertools.product(
            ("real", "integer", "pattern"), ("general", "symmetric", "skew-symmetric"), (0, 1)
        ):
            if field == "pattern" and (not sparse or symmetry == "skew-symmetric"):
                continue
            with self.subTest(field=field, symmetry=symmetry, sparse=sparse):
                a = self.integers(6, 6) * (math.pi if field == "real" else 1)
                a = {"general": a, "symmetric": a + a.T, "skew-symmetric": a - a.T}[symmetry]
                a = a.astype(int) if field == "integer" else a
                path = str(self.dir / "a.mtx")
                stored = scipy.sparse.coo_matrix(a) if sparse else a
                scipy.io.mmwrite(path, stored, "two\nlines", field, 17, symmetry)
                expected = (a != 0) if field == "pattern" else a
                self.assert_same(self.mul_files("-dcpu", "a.mtx", "identity.npy"), expected)

    @needs_scipy
    def test_matrix_market_to_scipy(self) -> None:
        import scipy.io

        product = self.mul(self.random.normal(size=(7, 3)), self.integers(3, 5), "-dcpu")
        self.mm67("mul", "-dcpu", "a.npy", "b.npy", "-o", "c.mtx")
        self.assert_same(scipy.io.mmread(str(self.dir / "c.mtx")), product)

    def test_shapes_follow_matmul(self) -> None:
        lefts = ((4,), (3, 4), (1, 3, 4), (2, 3, 4), (0, 4))
        rights = ((4,), (4, 5), (1, 4, 5), (2, 4, 5), (4, 0))
        pairs = [*itertools.product(lefts, rights), ((3, 0), (0, 5)), ((0, 3, 4), (4, 5))]
        for (left, right), order in itertools.product(pairs, "CF"):
            with self.subTest(left=left, right=right, order=order):
                a, b = self.integers(*left).copy(order), self.integers(*right).copy(order)
                addend = self.integers(*(a @ b).shape).copy(order)
                bias = self.integers(*(a @ b).shape[-1:])
                product = self.mul(a, b, "-dcpu", addend=addend, bias=bias)
                self.assert_same(product, a @ b + addend + bias)

    def test_shapes_that_do_not_fit(self) -> None:
        for left, right, output, cause in (
            ((2, 3, 4), (3, 4, 5), "c.npy", "batches do not match"),
            ((), (4, 5), "c.npy", "scalar"),
            ((2, 3, 4), (4, 5), "c.mtx", "holds no batch"),
        ):
            np.save(self.dir / "a", self.integers(*left))
            np.save(self.dir / "b", self.integers(*right))
            self.assertIn(cause, self.mm67("mul", "a.npy", "b.npy", "-o", output, code=2).stderr)


class Arithmetic(NumpyTest):
    def test_every_type_is_exact_on_small_integers(self) -> None:
        a, b = self.integers(130, 24), self.integers(24, 136)
        stored = {"f64": "f8", "f32": "f4", "f16": "f2", "bf16": "f4", "i8": "i4"}
        for name, dtype in {**stored, "e4m3": "f4", "e5m2": "f4"}.items():
            with self.subTest(name):
                self.assert_same(self.mul(a, b, f"--type={name}"), a @ b, dtype)

    def test_type_rounds_the_inputs(self) -> None:
        a = self.random.normal(size=(64, 64))
        product = self.mul(a, np.eye(64), "--type=f16", "--out-type=f32")
        self.assert_same(product, a.astype("f2"), "f4")

    def test_precisions(self) -> None:
        a = self.random.normal(size=(384, 512)).astype("f4")
        exact = a.astype(float) @ a.T.astype(float)
        for precision, bound in (("default", 1e-6), ("split", 1e-6), ("tf32", 1e-3)):
            product = self.mul(a, a.T, f"--precision={precision}")
            self.assertLess(np.linalg.norm(product - exact), bound * np.linalg.norm(exact))

    def test_emulated_keeps_the_bound_of_f64(self) -> None:
        a = self.random.normal(size=(64, 512))
        exact = a.astype(np.longdouble) @ a.T.astype(np.longdouble)
        error = abs(self.mul(a, a.T, "--precision=emulated") - exact)
        self.assertTrue((error <= 512 * 2.0**-52 * (abs(a) @ abs(a.T))).all())

    def test_transposed_batches_with_an_addend(self) -> None:
        a, b, c = self.integers(3, 40, 50), self.integers(3, 60, 40), self.integers(3, 50, 60)
        expected = 0.5 * a.swapaxes(1, 2) @ b.swapaxes(1, 2) - 2 * c
        options = ("--transpose-a", "--transpose-b", "--alpha=0.5", "--beta=-2")
        for order in "CF":
            product = self.mul(a.copy(order), b.copy(order), *options, addend=c.copy(order))
            self.assert_same(product, expected)

    def test_activations(self) -> None:
        a, b, bias = self.integers(33, 8) / 4, self.integers(8, 33), self.integers(33, 1)
        x = a @ b + bias
        for name, expected in {
            "relu": np.maximum(x, 0),
            "gelu": x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
            "gelu-tanh": x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
            "silu": x / (1 + np.exp(-x)),
        }.items():
            product = self.mul(a, b, f"--activation={name}", bias=bias)
            np.testing.assert_allclose(product, expected, rtol=1e-13, atol=1e-14, err_msg=name)

    def test_scales(self) -> None:
        a, b = self.integers(48, 32), self.integers(32, 48)
        rows, cols, bias = self.integers(48) / 4, self.integers(48) / 2, self.integers(48)
        for name in ("i8", "e4m3"):
            product = self.mul(a, b, f"--type={name}", row_scale=rows, col_scale=cols, bias=bias)
            self.assert_same(product, rows[:, None] * cols * (a @ b) + bias, "f4")

    def test_scaled_integers_give_floats(self) -> None:
        a, c = self.integers(8, 8), self.integers(8, 8)
        self.assert_same(
            self.mul(a, a, "--type=i8", "--beta=0.5", addend=c.astype("f4")), a @ a + c / 2, "f4"
        )

    def test_a_product_larger_than_the_memory_budget(self) -> None:
        a, b = self.integers(1500, 700), self.integers(700, 1300)
        self.assert_same(self.mul(a, b, "--memory=8M"), a @ b)


if __name__ == "__main__":
    unittest.main()
