"""mm67.matmul on PyTorch's tensors, on the host and on a GPU."""

import contextlib
import sys
import unittest
import warnings
import weakref
from unittest import mock

import cases
import models
from cases import mm67, np

torch = cases.need("torch")


class HostTest(cases.Products, cases.Views, models.WrittenModels):
    device = "cpu"
    types = cases.ALL_TYPES
    negative_strides = False

    def array(self, values, dtype="float32"):
        return torch.from_numpy(values).to(getattr(torch, dtype)).to(self.device)

    def values(self, x):
        self.assertEqual(x.device.type, self.device)
        return x.cpu().to(torch.complex128 if x.is_complex() else torch.float64).numpy(force=True)

    def without_the_exchange_api(self):
        library = mm67.library_of(self.draw(1), "a")
        return mock.patch.multiple(library, exchange_api=None, shortcut=None)

    def test_usual_calls_are_prepared_in_c(self):
        if not mm67.library_of(self.draw(1), "a").exchange_api:
            self.skipTest("this PyTorch has no exchange API")
        (b, values), ends = self.packed("u4", 2, 32, 8), self.ends(1, 3)
        if self.device == "cuda":
            b = self.array(values, "bfloat16")
        elif "host" not in repr(b):
            self.skipTest("the weights went to a GPU")
        a, bias = self.draw(3, 32, dtype="bfloat16"), torch.nn.Parameter(self.draw(8))
        expected = models.by_groups(self.values(a) @ values + self.values(bias), (1, 3))
        references = [sys.getrefcount(x) for x in (a, b, bias, ends)]
        with mock.patch("mm67.input_view", None), torch.no_grad():
            c = mm67.matmul(a, b, bias=bias, group_ends=ends, out_dtype=torch.float32)
            self.same(c, expected)
            version = c._version
            self.same(mm67.matmul(a, b, bias=bias, group_ends=ends, out=c, beta=1), 2 * expected)
            self.assertGreater(c._version, version)
            self.assertEqual(mm67.matmul(a, b).stride(), (24, 8, 1))
        self.assertEqual([sys.getrefcount(x) for x in (a, b, bias, ends)], references)
        result = weakref.ref(c)
        del c
        self.assertIsNone(result())

    def test_unusual_calls_with_packed_weights(self):
        (b, values), a = self.packed("u4", 32, 32), self.draw(3, 32, dtype="float16")
        expected = (self.values(a) @ values).astype("float16")
        self.same(mm67.matmul(torch._neg_view(a), b), -expected)
        self.same(mm67.matmul(a, b, out=a), expected)
        self.refused(TypeError, "a: it requires grad", a.requires_grad_(), b)

    def test_no_gradient_is_dropped_in_silence(self):
        x, weight = self.draw(3, 3), torch.nn.Parameter(self.draw(3, 3))
        for name in ("b", "bias", "out"):
            with self.assertRaisesRegex(TypeError, f"{name}: it requires grad"):
                mm67.matmul(**{"a": x, "b": x, name: weight})
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                c = mm67.matmul(weight, x)
                self.assertIs(type(c), torch.Tensor)
                self.same(mm67.matmul(x, weight.T, out=c), self.product(x, weight.T))

    def test_nor_is_that_of_alpha_or_beta(self):
        x, factor = self.draw(3, 3), torch.nn.Parameter(torch.tensor(2.0))
        for name in ("alpha", "beta"):
            self.refused(TypeError, f"{name}: it requires grad", x, x, out=x + 0, **{name: factor})
        self.same(mm67.matmul(x, x, alpha=factor.detach()), 2 * self.product(x, x))

    def test_nor_is_a_tangent(self):
        forward_ad, x = torch.autograd.forward_ad, self.draw(32, 32, dtype="float16")
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x.clone(), x.clone())
            for b in (x, self.packed("u4", 32, 32)[0]):
                for name in ("a", "out"):
                    with self.assertRaisesRegex(TypeError, f"{name}: it has a tangent"):
                        mm67.matmul(**{"a": x, "b": b, name: dual})
            c = mm67.matmul(dual.detach(), x, out_dtype=torch.float32)
        self.same(c, self.product(x, x))

    def test_nor_is_the_gradient_of_a_scale_that_is_packed(self):
        codes, scale = self.array(np.ones((32, 8)), "uint8"), self.draw(1, 8).requires_grad_()
        with self.assertRaisesRegex(TypeError, "scale: it requires grad"):
            mm67.pack(codes, "u4", scale=scale)

    def test_e8m0_scales(self):
        codes, scale = self.array(np.full((32, 8), 5), "uint8"), 2.0 ** np.arange(-4, 4)
        b = mm67.pack(codes, "mxfp4", scale=self.array(scale, "float8_e8m0fnu"))
        self.same(mm67.matmul(self.array(np.ones(32), "bfloat16"), b), 96 * scale)

    def test_under_torch_compile(self):
        (b, values), ends = self.packed("u4", 2, 32, 8), self.ends(1, 3)
        a = self.draw(3, 32, dtype="float16")

        @torch.compile(backend="eager")
        def layer(x):
            return mm67.matmul(x * 2, b, group_ends=ends, gated=True, out_dtype="float32") + 1

        with warnings.catch_warnings(action="ignore"):  # of the break in the graph
            c = layer(a)
        self.close(c, models.gate(models.by_groups(2 * self.values(a) @ values, (1, 3))) + 1)

    def test_autograd_learns_that_out_has_changed(self):
        x, weight = self.draw(3, 3), self.draw(3, 3).requires_grad_()
        loss = (weight * x).sum()
        mm67.matmul(self.draw(3, 3), self.draw(3, 3), out=x)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            loss.backward()

    def test_lazy_conjugation_and_negation(self):
        a, b, out = (self.draw(5, 5, dtype="complex64") for _ in range(3))
        for x, y in ((a.mH, b), (a, b.conj()), (a.conj(), b.mH), (a.conj().imag, b.real)):
            self.assertTrue(x.is_conj() or y.is_conj() or x.is_neg())
            self.same(mm67.matmul(x, y), self.product(x, y))
        for lazy, x in ((out.conj(), a), (out.conj().imag, a.real)):
            expected = self.product(x, x) + self.values(lazy)
            self.same(mm67.matmul(x, x, out=lazy, beta=1), expected)
        expected = self.product(a.mH, a)
        self.same(mm67.matmul(a.mH, a, out=a), expected)

    def test_a_release_without_the_exchange_api(self):
        with self.without_the_exchange_api():
            self.test_each_type()
            self.test_lazy_conjugation_and_negation()
            self.test_no_gradient_is_dropped_in_silence()

    def test_tensors_without_dense_elements(self):
        x = self.draw(3, 3)
        for other in (x.to_sparse(), x.to("meta")):
            with self.assertRaisesRegex(TypeError, r"^cannot use b: .+\Z"):
                mm67.matmul(x, other)

    def test_a_view_of_storage_that_was_freed_is_refused(self):
        whole, b = self.draw(9, 32, dtype="float16"), self.draw(32, 8, dtype="float16")
        view = whole[1:4]
        whole.untyped_storage().resize_(0)  # as FSDP does
        for weights in (b, self.packed("u4", 32, 8)[0]):
            with self.assertRaisesRegex(TypeError, "a: its storage is empty"):
                mm67.matmul(view, weights)

    def test_a_trace_that_would_miss_the_product_is_refused(self):
        from torch.fx.experimental.proxy_tensor import make_fx

        def square(x):
            return mm67.matmul(x, x)

        x = self.draw(3, 3)
        square(x)  # after which a GPU's products are prepared in C
        for trace in (
            lambda: torch.jit.trace(square, x),
            lambda: make_fx(square)(x),
            lambda: make_fx(square, pre_dispatch=True)(x),
        ):
            with self.assertRaisesRegex(TypeError, "being traced"):
                trace()

    def test_a_mode_that_only_watches_is_no_trace(self):
        from torch.utils.flop_counter import FlopCounterMode

        x = self.draw(3, 3)
        with FlopCounterMode(display=False):
            c = mm67.matmul(x, x)
        self.same(c, self.product(x, x))

    def test_numpy_arrays_beside_tensors(self):
        a, b = self.draw(3, 4), np.arange(8, dtype="float32").reshape(4, 2)
        self.same(mm67.matmul(a, b), self.values(a) @ b)
        np.testing.assert_array_equal(mm67.matmul(b.T, a.T), b.T @ self.values(a).T)


class GpuTest(HostTest):
    device = "cuda"

    def setUp(self):
        cases.need_gpu(self, torch.cuda.is_available())
        super().setUp()

    def late(self, x):
        """A copy that the current stream writes only after a while."""
        copy = torch.zeros_like(x)
        torch.cuda._sleep(200_000_000)
        return copy.copy_(x)

    def test_the_current_stream_is_used_and_not_waited_for(self):
        a, b = self.draw(64, 64), self.draw(64, 64)
        expected = self.product(a, b)
        for release in (contextlib.nullcontext(), self.without_the_exchange_api()):
            with release, torch.cuda.stream(torch.cuda.Stream()):
                out = mm67.matmul(b, b)
                mm67.matmul(self.late(a), b, out=out)
                self.assertFalse(torch.cuda.current_stream().query())
                self.same(out, expected)

    def test_capture_in_a_graph(self):
        # The second needs scratch, and the third several calls.
        for a_shape, b_shape in (
            ((64, 64), (64, 64)),
            ((9, 40001), (40001, 7)),
            ((2, 1, 8, 8), (3, 8, 8)),
        ):
            a, b = self.draw(*a_shape, dtype="bfloat16"), self.draw(*b_shape, dtype="bfloat16")
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                mm67._contexts.clear()  # as for a program's first product
                c = mm67.matmul(a, b, out_dtype=torch.float32)
            for _ in range(2):
                a.copy_(self.draw(*a_shape))
                graph.replay()
                self.same(c, self.product(a, b))

    def test_one_graph_serves_every_routing(self):
        a, plain = self.draw(300, 128, dtype="bfloat16"), self.stored(4, 128, 256, dtype="bfloat16")
        for b, values in ((plain, self.values(plain)), self.packed("u4", 4, 128, 256)):
            for dtype in ("int32", "int64"):
                ends, graph = self.ends(0, 0, 0, 0, dtype=dtype), torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph):
                    c = mm67.matmul(a, b, group_ends=ends, out_dtype=torch.float32)
                for routing in ((10, 10, 299, 300), (0, 300, 300, 300), (75, 150, 225, 300)):
                    ends.copy_(self.ends(*routing))
                    graph.replay()
                    self.same(c, models.by_groups(self.values(a) @ values, routing))

    def test_packed_weights_outlast_the_work_that_reads_them(self):
        a, (b, values) = self.draw(4, 256, dtype="float16"), self.packed("u4", 256, 512)
        with torch.cuda.stream(torch.cuda.Stream()):
            c = mm67.matmul(self.late(a), b, out_dtype=torch.float32)
        del b
        self.packed("u4", 256, 512)  # which would take their place
        torch.cuda.synchronize()
        self.same(c, self.values(a) @ values)

    def test_packed_weights_may_be_collected_during_a_capture(self):
        a, unused = self.draw(8, 8), self.packed("u4", 32, 8)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            del unused
            c = mm67.matmul(a, a)
        graph.replay()
        self.same(c, self.product(a, a))

    def test_batch_invariance(self):
        a = self.array(self.rng.standard_normal((3000, 2000)))
        b = self.array(self.rng.standard_normal((2000, 400)))
        whole = self.values(mm67.matmul(a, b, batch_invariant=True))
        self.same(mm67.matmul(a[:1], b, batch_invariant=True), whole[:1])

    def test_pinned_memory(self):
        a, b = self.draw(3, 4), self.draw(4, 2)
        self.same(mm67.matmul(a, b.cpu().pin_memory()), self.product(a, b))

    def test_another_librarys_stream_is_waited_for(self):
        try:
            import cupy
        except ModuleNotFoundError:
            self.skipTest("there is no CuPy")
        b = self.draw(64, 64)
        a = cupy.asarray(self.values(b).astype("float32"))
        with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(torch.cuda.Stream()):
            np.testing.assert_array_equal(mm67.matmul(a, self.late(b)).get(), self.product(b, b))
            out = cupy.asarray(np.zeros((64, 64), "float32"))
            mm67.matmul(self.late(b), b, out=out)
            np.testing.assert_array_equal(out.get(), self.product(b, b))


if __name__ == "__main__":
    unittest.main()
