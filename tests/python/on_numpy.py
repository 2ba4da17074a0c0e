"""mm67.matmul on NumPy's arrays, and on those of libraries that it does not know."""

import importlib.util
import multiprocessing
import sys
import threading
import tracemalloc
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import cases
import models
from cases import mm67, np


class Foreign:
    """An array with DLPack and nothing else."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


def square_in_child(x):
    return mm67.matmul(x, x)


class NumPyTest(cases.Products, cases.Views, models.WrittenModels):
    def array(self, values, dtype="float32"):
        return values.astype(dtype)

    def test_two_vectors_give_a_scalar(self):
        self.assertIs(type(mm67.matmul(self.draw(3), self.draw(3))), np.float32)

    def test_numpy_scalars_serve_as_scales(self):
        a = self.draw(3, 3)
        self.same(mm67.matmul(a, a, alpha=np.float32(3), a_scale=np.float32(2)), 6 * a @ a)

    def test_read_only_arrays_are_read_and_not_written(self):
        a = np.broadcast_to(self.draw(1, 4), (2, 4, 4))
        b = np.frombuffer(self.draw(4, 4).tobytes(), "float32").reshape(4, 4)
        self.same(mm67.matmul(a, b, bias=a[0]), a @ b + a[0])
        for out in (b, b[::-1]):
            with self.assertRaisesRegex(ValueError, "out is read-only"):
                mm67.matmul(self.draw(4, 4), self.draw(4, 4), out=out)

    def test_no_mask_is_dropped_in_silence(self):
        x = self.draw(3, 3)
        for name in ("a", "b", "out"):
            with self.assertRaisesRegex(TypeError, f"{name}: it has masked elements"):
                mm67.matmul(**{"a": x, "b": x, name: np.ma.array(x, mask=np.eye(3), copy=True)})
        self.same(mm67.matmul(np.ma.array(x, mask=False)[::-1], x), x[::-1] @ x)

    def test_a_broadcast_row_for_each_group_is_no_column(self):
        a, b, ends = self.draw(2, 4), self.draw(2, 4, 3), self.ends(2, 2)
        x = np.broadcast_to(np.float32([[10], [20]]), (2, 3))
        self.same(mm67.matmul(a, b, group_ends=ends, bias=x), a @ b[0] + 10)
        self.same(mm67.matmul(a, b, group_ends=ends, b_scale=x), a @ b[0] * 10)

    def test_a_scalar_cannot_be_out(self):
        with self.assertRaisesRegex(ValueError, "out is read-only"):
            mm67.matmul(self.draw(3), self.draw(3), out=np.float32(0))

    def test_out_may_not_repeat_elements(self):
        for strides in ((0, 8, 4), (16, 0, 4)):
            out = np.lib.stride_tricks.as_strided(self.draw(8), (2, 2, 2), strides)
            with self.assertRaisesRegex(ValueError, "repeats its elements|overlaps itself"):
                mm67.matmul(self.draw(2, 2, 2), self.draw(2, 2, 2), out=out)

    def test_swapped_bytes_and_fields_of_records(self):
        for make in (
            lambda: np.zeros((3, 3), np.dtype("float32").newbyteorder()),
            lambda: np.zeros((3, 3), "i1,f8")["f1"],
            lambda: np.zeros((3, 3), "f8,c16")["f1"],
        ):
            a, out = make(), make()
            a[...] = self.draw(3, 3)
            self.same(mm67.matmul(a, a), a @ a)
            self.same(mm67.matmul(a, a, out=out), a @ a)

    def test_types_that_dlpack_lacks(self):
        for dtype in (object, "U1", "longdouble", bool):
            with self.assertRaisesRegex(TypeError, r"\ba\b"):
                mm67.matmul(np.ones((2, 2), dtype), self.draw(2, 2))

    def test_nothing_is_copied(self):
        a, b, out = self.draw(2, 200, 400)[:, :, ::2], self.draw(200, 200).T, self.draw(2, 200, 200)
        b.flags.writeable = False
        tracemalloc.start()
        self.addCleanup(tracemalloc.stop)
        mm67.matmul(a, b, out=out)
        self.assertLess(tracemalloc.get_traced_memory()[1], b.nbytes / 4)
        self.same(out, a @ b)

    def test_arrays_are_let_go(self):
        a = self.draw(3, 3)
        arrays = [weakref.ref(a), weakref.ref(mm67.matmul(a, a, bias=a[0]))]
        with self.assertRaises(ValueError):
            mm67.matmul(a, a[:2])
        del a
        self.assertEqual([array() for array in arrays], [None, None])

    def test_an_unknown_library(self):
        a, b, out = self.draw(3, 4), self.draw(4, 2), self.draw(3, 2)
        self.same(mm67.matmul(a, Foreign(b)), a @ b)
        mm67.matmul(Foreign(a), Foreign(b), out=Foreign(out))
        self.same(out, a @ b)
        with self.assertRaisesRegex(TypeError, "give an `out`"):
            mm67.matmul(Foreign(a), b)

    def test_other_threads_run_during_a_product(self):
        # With this interval, only a thread that gives up the GIL lets another one run.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        a, out = self.draw(300, 300), self.draw(300, 300)
        mm67.matmul(a, a, out=out)
        start, ran = threading.Event(), []
        thread = threading.Thread(target=lambda: ran.append(start.wait()))
        thread.start()
        start.set()
        for _ in range(1000):
            if not ran:
                mm67.matmul(a, a, out=out)
        self.assertTrue(ran)
        thread.join()

    def test_threads_multiply_at_once(self):
        arrays = [self.draw(size, size) for size in range(30, 70)]
        with ThreadPoolExecutor(4) as pool:
            for x, square in zip(arrays, pool.map(mm67.matmul, arrays, arrays), strict=True):
                self.same(square, x @ x)

    def test_only_small_products_are_kept_from_the_gpu(self):
        small, large = self.draw(128, 128), self.draw(2, 128, 128)
        for a, invariant, named, device in (
            (small, False, False, mm67.CPU),
            (large, False, False, mm67.HOST),
            (small, True, False, mm67.HOST),
            (small, False, True, mm67.HOST),
        ):
            with (
                mock.patch("mm67._DEVICE_IS_NAMED", named),
                mock.patch("mm67._context", wraps=mm67._context) as context,
            ):
                self.same(mm67.matmul(a, small, batch_invariant=invariant), a @ small)
            context.assert_called_once_with(device)

    def test_a_forked_child_multiplies(self):
        x = self.draw(150, 150)
        mm67.matmul(x, x)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.same(pool.apply_async(square_in_child, [x]).get(60), x @ x)


@unittest.skipUnless(importlib.util.find_spec("ml_dtypes"), "there is no ml_dtypes")
class MlDtypesTest(cases.Products, models.Models):
    types = cases.ALL_TYPES

    def array(self, values, dtype="float32"):
        importlib.import_module("ml_dtypes")
        x = values.astype(dtype)
        x.flags.writeable = self.random.random() < 0.5
        return x

    def values(self, x):
        return cases.widened(x)

    def test_e8m0_scales(self):
        codes, scale = self.array(np.full((32, 8), 5), "uint8"), 2.0 ** np.arange(-4, 4)
        b = mm67.pack(codes, "mxfp4", scale=self.array(scale, "float8_e8m0fnu"))
        self.same(mm67.matmul(self.array(np.ones(32), "bfloat16"), b), 96 * scale)

    def test_e8m0_is_no_type_for_codes_or_zeros(self):
        codes, e8m0 = np.ones((32, 8), "uint8"), self.array(np.full((32, 8), 8), "float8_e8m0fnu")
        extras = {"function": mm67.pack, "scale": self.draw(1, 8)}
        self.refused(TypeError, "codes has type float8_e8m0fnu", e8m0, "u4", **extras)
        self.refused(
            TypeError, "zero has type float8_e8m0fnu", codes, "u4", zero=e8m0[:1], **extras
        )


if __name__ == "__main__":
    unittest.main()
