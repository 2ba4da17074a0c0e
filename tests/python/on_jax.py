"""mm67.matmul on JAX's arrays."""

import os
import unittest

import cases
import models
from cases import mm67

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
jax = cases.need("jax")
jax.config.update("jax_enable_x64", True)
jax.config.update("jax_num_cpu_devices", 4)


class HostTest(cases.Products, models.Models):
    types = cases.ALL_TYPES
    platform = "cpu"
    random_cases = 4  # each is compiled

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

    def test_under_jit_and_vmap(self):
        x, bias = self.draw(3, 3), cases.np.arange(3, dtype="float32")
        square = self.product(x, x)
        for function, expected in (
            (lambda y: mm67.matmul(y, y), square),
            (lambda y: y + mm67.matmul(x, x), self.values(x) + square),
            (lambda y: mm67.matmul(x, y.T.T, alpha=2, bias=bias) - 1, 2 * square + bias - 1),
            (jax.vmap(lambda row: mm67.matmul(row, x)), square),
        ):
            self.same(jax.jit(function)(x), expected)

    def test_the_result_varies_from_shard_to_shard_as_its_inputs_do(self):
        def gradient(rows, weights, factor):
            c = mm67.matmul(rows, weights)
            return jax.grad(lambda x: jax.lax.psum((c * x).sum(), "rows"))(factor)

        a, b, spec = self.draw(12, 5), self.draw(5, 3), jax.sharding.PartitionSpec
        mesh = jax.sharding.Mesh(jax.devices(self.platform)[:4], "rows")
        specs = {"in_specs": (spec("rows"), spec(), spec()), "out_specs": spec()}
        sharded = jax.jit(jax.shard_map(gradient, mesh=mesh, **specs))
        total = sharded(*jax.device_get((a, b)), cases.np.float32(1))
        self.assertEqual(float(total), self.product(a, b).sum())

    def test_8_bit_weights_are_used_as_checkpoints_keep_them(self):
        x, w = self.draw(3, 32, dtype=models.FP8), self.draw(2, 16, 32, dtype=models.FP8)
        layer = jax.jit(lambda x, w: mm67.matmul(x, w.mT)).lower(x, w).compile()
        self.same(layer(x, w), self.product(x, w.mT))
        self.assertEqual(layer.memory_analysis().temp_size_in_bytes, 0)

    def test_one_compilation_serves_every_routing(self):
        a, b = self.draw(9, 8, dtype="bfloat16"), self.stored(3, 8, 4, dtype="bfloat16")
        layer = jax.jit(lambda ends: mm67.matmul(a, b, group_ends=ends, out_dtype="float32"))
        for ends in ((2, 7, 9), (0, 0, 9)):
            self.same(layer(self.ends(*ends)), models.by_groups(self.product(a, b), ends))

    def test_what_cannot_be_traced_is_refused(self):
        x, (packed, _) = self.draw(3, 32, dtype="float16"), self.packed("u4", 32, 8)
        with self.assertRaisesRegex(TypeError, "outside jax.jit"):
            jax.jit(lambda y: mm67.matmul(y, packed))(x)
        with self.assertRaisesRegex(ValueError, "cannot be differentiated"):
            jax.grad(lambda y: mm67.matmul(y, x.T).sum())(x)


class GpuTest(HostTest):
    platform = "gpu"

    def setUp(self):
        cases.need_gpu(self, jax.default_backend() == "gpu")
        super().setUp()


if __name__ == "__main__":
    unittest.main()
