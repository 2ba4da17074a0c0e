"""What mm67.matmul must do with every library's arrays. Small integers make each sum exact."""

import importlib
import math
import os
import random
import sys
import unittest
from typing import Any

REQUIRE_GPU = os.environ.get("MM67_REQUIRE_GPU") == "1"
if REQUIRE_GPU:  # for small host arrays too
    os.environ.setdefault("MM67_DEVICE", "0")


def skip(reason):
    print(f"SKIP: {reason}")
    sys.exit(77)


def need(name) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if error.name != name:
            raise
        skip(f"this test needs the Python package {name}")


def need_gpu(test, present):
    if not present:
        (test.fail if REQUIRE_GPU else test.skipTest)("there is no GPU")


np = need("numpy")
mm67: Any = importlib.import_module("mm67")

NUMPY_TYPES = ("float64", "float32", "float16", "complex64", "complex128")
ALL_TYPES = (*NUMPY_TYPES, "bfloat16", "float8_e4m3fn", "float8_e5m2")
ACTIVATIONS = {
    "relu": lambda x: np.maximum(x, 0),
    "gelu": lambda x: x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2))),
    "gelu-tanh": lambda x: x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
    "silu": lambda x: x / (1 + np.exp(-x)),
}


def widened(x):
    return np.asarray(x).astype(complex if np.iscomplexobj(x) else float)


class Case(unittest.TestCase):
    """A subclass says how its library's arrays are made and read."""

    types: tuple[str, ...] = NUMPY_TYPES
    negative_strides = True

    def array(self, values, dtype="float32") -> Any:
        raise NotImplementedError

    def values(self, x) -> Any:
        return np.asarray(x)

    def setUp(self):
        self.rng = np.random.default_rng(67)
        self.random = random.Random(67)

    def draw(self, *shape, dtype="float32"):
        values = self.rng.integers(-2, 3, shape).astype(float)
        if dtype.startswith("complex"):
            values = values + 1j * self.rng.integers(-2, 3, shape)
        return self.array(np.asarray(values), dtype)

    def same(self, x, expected, dtype=None):
        self.assertEqual(tuple(x.shape), np.shape(expected))
        np.testing.assert_array_equal(self.values(x), expected)
        if dtype:
            self.assertEqual(str(x.dtype).removeprefix("torch."), dtype)

    def product(self, a, b):
        return widened(self.values(a)) @ self.values(b)

    def scattered(self, shape, dtype="float32"):
        """An array of that shape with its axes in any order, with gaps, and maybe reversed."""
        order = self.random.sample(range(len(shape)), len(shape))
        choices = [1, 1, 1, 2, -1] if self.negative_strides else [1, 1, 2]
        steps = [self.random.choice(choices) for _ in shape]
        x = self.draw(*(shape[axis] * abs(steps[axis]) for axis in order), dtype=dtype)
        for axis in range(len(shape)):
            other = order.index(axis)
            x = x.swapaxes(axis, other)
            order[axis], order[other] = order[other], order[axis]
        return x[(*(slice(None, None, step) for step in steps), ...)]

    def broadcastable(self, batch):
        first = self.random.choice([0, 0, self.random.randint(0, len(batch))])
        return [self.random.choice([extent, extent, 1]) for extent in batch[first:]]


class Products(Case):
    def test_each_type(self):
        for dtype in self.types:
            with self.subTest(dtype):
                a, b = self.draw(33, 20, dtype=dtype), self.draw(20, 17, dtype=dtype)
                c = mm67.matmul(a, b)
                self.assertIs(type(c), type(a))
                self.same(c, self.product(a, b), "float32" if "float8" in dtype else dtype)

    def test_out_dtype_by_name_or_by_the_librarys_type(self):
        a, b = self.draw(5, 8, dtype="float16"), self.draw(8, 3, dtype="float16")
        for out_dtype in ("float32", self.draw(1).dtype):
            self.same(mm67.matmul(a, b, out_dtype=out_dtype), self.product(a, b), "float32")

    def test_int8_sums_do_not_wrap_at_8_bits(self):
        a, b = self.array(np.full((2, 16), 100), "int8"), self.array(np.full((16, 3), -90), "int8")
        self.same(mm67.matmul(a, b), np.full((2, 3), -144000), "int32")
        self.same(mm67.matmul(a, b, alpha=0.5), np.full((2, 3), -72000), "float32")

    def test_vectors_and_empty_axes(self):
        for a_shape, b_shape in [
            ((4,), (4,)),
            ((4,), (4, 3)),
            ((3, 4), (4,)),
            ((2, 3, 4), (4,)),
            ((4,), (2, 4, 3)),
            ((2, 1, 4), (4, 3)),
            ((3, 0), (0, 2)),
            ((0, 4), (4, 2)),
            ((0, 3, 4), (1, 4, 2)),
        ]:
            with self.subTest(a=a_shape, b=b_shape):
                a, b = self.draw(*a_shape), self.draw(*b_shape)
                self.same(mm67.matmul(a, b), self.product(a, b))

    def test_batches_broadcast(self):
        a, b = self.draw(2, 1, 3, 5, 4), self.draw(4, 1, 4, 6)
        self.same(mm67.matmul(a, b), self.product(a, b))

    def test_scales_bias_and_activations(self):
        a, b = self.draw(2, 5, 4), self.draw(4, 3)
        a_scale, b_scale, bias = self.draw(2, 5, 1), self.draw(1, 3), self.draw(3)
        linear = self.product(a, b) / 4 * self.values(a_scale) * self.values(b_scale)
        linear += self.values(bias)
        extras = {"alpha": 0.25, "a_scale": a_scale, "b_scale": b_scale, "bias": bias}
        self.same(mm67.matmul(a, b, **extras), linear)
        for name, function in ACTIVATIONS.items():
            c = self.values(mm67.matmul(a, b, activation=name, **extras))
            np.testing.assert_allclose(c, function(linear), rtol=1e-5, atol=1e-5, err_msg=name)

    def test_precisions(self):
        a = self.array(self.rng.standard_normal((300, 2000)))
        b = self.array(self.rng.standard_normal((2000, 40)))
        exact, scale = self.product(a, b), self.product(abs(a), abs(b))
        for precision, bound in (("default", 2**-20), ("split", 2**-20), ("tf32", 2**-10)):
            c = self.values(mm67.matmul(a, b, precision=precision))
            self.assertLess((abs(c - exact) / scale).max(), bound, precision)

    def test_emulated_precision_keeps_the_bound_of_float64(self):
        for dtype, imaginary in (("float64", 0), ("complex128", 1j)):
            x, y = (self.rng.integers(-(2**20), 2**20, (2, 70, 70)) for _ in "xy")
            x, y = x[0] + imaginary * x[1], y[0] + imaginary * y[1]
            c = mm67.matmul(self.array(x, dtype), self.array(y, dtype), precision="emulated")
            self.assertLess((abs(self.values(c) - x @ y) / (abs(x) @ abs(y))).max(), 70 * 2**-53)

    def test_errors_name_the_cause(self):
        extras: Any
        x, y = self.draw(3, 4), self.draw(4, 2)
        for kind, text, a, b, extras in [
            (ValueError, r"\(3, 4\) and b \(3, 4\).*a row for each column", x, x, {}),
            (ValueError, "do not broadcast", self.draw(2, 3, 4), self.draw(3, 4, 2), {}),
            (ValueError, "needs an axis", self.draw(), y, {}),
            (ValueError, "b.type is f16 but a.type is f32", x, self.draw(4, dtype="float16"), {}),
            (ValueError, "a product of f32 gives", x, y, {"out_dtype": "int32"}),
            (ValueError, "no `out`", x, y, {"beta": 1}),
            (ValueError, "alpha_imag", x, y, {"alpha": 1j}),
            (ValueError, "precision is 'fast'", x, y, {"precision": "fast"}),
            (ValueError, "activation is 'tanh'", x, y, {"activation": "tanh"}),
            (ValueError, r"bias has shape \(3,\)", x, y, {"bias": self.draw(3)}),
            (ValueError, r"bias has shape \(3, 2\)", x, y, {"bias": self.draw(3, 2)}),
            (ValueError, r"bias has shape \(2, 1, 2\)", x, y, {"bias": self.draw(2, 1, 2)}),
            (ValueError, "a_scale.*one column", x, y, {"a_scale": self.draw(2)}),
            (ValueError, "b_scale.*one row", x, y, {"b_scale": self.draw(3, 1)}),
            (TypeError, "b is a list", x, [1, 2, 3, 4], {}),
            (TypeError, "a has type .*int16", self.draw(3, 4, dtype="int16"), y, {}),
            (TypeError, "float33", x, y, {"out_dtype": "float33"}),
        ]:
            with self.subTest(text), self.assertRaisesRegex(kind, text):
                mm67.matmul(a, b, **extras)


class Views(Case):
    """For libraries whose arrays have strides and can be written."""

    def test_random_layouts(self):
        for case in range(150):
            m, n, k = (self.random.choice([1, 2, 5]) for _ in "mnk")
            batch = [self.random.randint(1, 3) for _ in range(self.random.randint(0, 3))]
            make = self.scattered if case % 2 else lambda shape: self.draw(*shape)
            a = make([k] if case % 7 == 0 else [*self.broadcastable(batch), m, k])
            b = make([k] if case % 5 == 0 else [*self.broadcastable(batch), k, n])
            expected = self.product(a, b)
            shape = list(np.shape(expected))
            rows, cols = [m] * (a.ndim > 1), [n] * (b.ndim > 1)
            batch = shape[: len(shape) - len(rows + cols)]
            column, row = rows + [1] * len(cols), [1] * len(rows) + cols
            extras = {}
            for name, tail in (
                ("a_scale", column),
                ("b_scale", row),
                ("bias", self.random.choice([column, row])),
            ):
                if self.random.random() < 0.4:
                    extras[name] = make(self.broadcastable(batch) + tail)
                    values = self.values(extras[name])
                    expected = expected + values if name == "bias" else expected * values
            with self.subTest(case=case):
                self.same(mm67.matmul(a, b, **extras), expected)
                out = make(shape)
                expected = expected - 3 * self.values(out)
                self.assertIs(mm67.matmul(a, b, out=out, beta=-3, **extras), out)
                self.same(out, expected)

    def test_out_leaves_its_gaps_alone(self):
        a, b, whole = self.draw(3, 4), self.draw(4, 2), self.draw(7, 5)
        expected = self.values(whole).copy()
        expected[1::2, 2:4] = self.product(a, b)
        mm67.matmul(a, b, out=whole[1::2, 2:4])
        self.same(whole, expected)

    def test_out_may_overlap_any_input(self):
        for overlapping in (
            lambda x: (x, x, x, None),
            lambda x: (x.T, self.draw(40, 40), x, None),
            lambda x: (x[1:], self.draw(40, 40), x[:-1], None),
            lambda x: (self.draw(40, 40), self.draw(40, 40), x, x[7]),
            lambda x: (x[20:, :20], x[:20, 20:], x[20:, 20:], None),
        ):
            a, b, out, bias = overlapping(self.draw(40, 40))
            expected = self.product(a, b) + self.values(out)
            expected += 0 if bias is None else self.values(bias)
            self.same(mm67.matmul(a, b, out=out, beta=1, bias=bias), expected)

    def test_complex_scalars(self):
        a, b, out = (self.draw(4, 4, dtype="complex64") for _ in range(3))
        expected = (2 - 1j) * self.product(a, b) + 3j * self.values(out)
        self.same(mm67.matmul(a, b, out=out, alpha=2 - 1j, beta=3j), expected)

    def test_a_refused_out_is_untouched(self):
        a, b = self.draw(3, 4), self.draw(4, 2)
        for text, out, out_dtype in [
            (r"out has shape \(2, 3\), but the product has \(3, 2\)", self.draw(2, 3), None),
            (r"out has shape \(1, 3, 2\)", self.draw(1, 3, 2), None),
            ("out_dtype is float16", self.draw(3, 2), "float16"),
            ("a product of f32 gives", self.draw(3, 2, dtype="float16"), None),
        ]:
            before = self.values(out).copy()
            with self.assertRaisesRegex(ValueError, text):
                mm67.matmul(a, b, out=out, out_dtype=out_dtype)
            self.same(out, before)
