"""mm67.matmul on JAX's arrays."""

import os
import unittest

import cases
import models
from cases import mm67

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = cases.need("jax")
jax.config.update("jax_enable_x64", True)


class HostTest(cases.Products, models.Models):
    types = cases.ALL_TYPES
    platform = "cpu"

    def array(self, values, dtype="float32"):
        return jax.device_put(values.astype(dtype), jax.devices(self.platform)[0])

    def values(self, x):
        self.assertEqual(x.device.platform, self.platform)
        return cases.widened(x)

    def test_arrays_are_never_changed(self):
        x = self.draw(3, 3)
        with self.assertRaisesRegex(ValueError, "out is read-only"):
            mm67.matmul(x, x, out=x + 0)

    def test_results_share_no_memory(self):
        for shape in ((3,), (3, 3)):
            a, b = self.draw(*shape), self.draw(*shape)
            first, second = mm67.matmul(a, a), mm67.matmul(b, b, alpha=100)
            self.same(first, self.product(a, a))
            self.same(second, 100 * self.product(b, b))

    def test_pending_work_comes_first_and_later_work_after(self):
        x = self.draw(512, 512)
        late = jax.lax.fori_loop(0, 200, lambda _, y: y[::-1] + 1, x) - 200
        self.same(mm67.matmul(late, x) + 1, self.product(x, x) + 1)

    def test_tracing_is_refused(self):
        x = self.draw(3, 3)
        for function in (lambda y: mm67.matmul(y, y), lambda y: y + mm67.matmul(x, x)):
            with self.assertRaisesRegex(TypeError, "outside jax.jit"):
                jax.jit(function)(x)


class GpuTest(HostTest):
    platform = "gpu"

    def setUp(self):
        cases.need_gpu(self, jax.default_backend() == "gpu")
        super().setUp()


if __name__ == "__main__":
    unittest.main()
