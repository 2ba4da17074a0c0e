"""mm67.matmul on CuPy's arrays."""

import importlib.util
import unittest

import cases
import models
from cases import mm67, np

cupy = cases.need("cupy")
if not cases.REQUIRE_GPU and not cupy.is_available():
    cases.skip("there is no GPU")


class CuPyTest(cases.Products, cases.Views, models.WrittenModels):
    def array(self, values, dtype="float32"):
        return cupy.asarray(values.astype(dtype))

    def values(self, x):
        return x.get()

    def test_the_current_stream_is_used_and_not_waited_for(self):
        sleep = cupy.RawKernel(
            'extern "C" __global__ void sleep() {'
            "  for (long long start = clock64(); clock64() - start < 200000000;); }",
            "sleep",
        )
        a, b = self.draw(64, 64), self.draw(64, 64)
        late, out = self.draw(64, 64), mm67.matmul(b, b)
        cupy.cuda.Device().synchronize()
        with cupy.cuda.Stream(non_blocking=True) as stream:
            sleep((1,), (1,), ())
            late.data.copy_from_device_async(a.data, a.nbytes)
            mm67.matmul(late, b, out=out)
            self.assertFalse(stream.done)
            self.same(out, self.product(a, b))

    def test_capture_in_a_graph(self):
        a, b = self.draw(64, 64), self.draw(64, 64)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            c = mm67.matmul(a, b)
            graph = stream.end_capture()
            for _ in range(2):
                a.set(self.values(self.draw(64, 64)))
                graph.launch()
                self.same(c, self.product(a, b))

    @unittest.skipUnless(importlib.util.find_spec("ml_dtypes"), "there is no ml_dtypes")
    def test_bfloat16(self):
        importlib.import_module("ml_dtypes")
        a = self.draw(9, 9, dtype="bfloat16")
        self.same(mm67.matmul(a, a), self.product(a, a), "bfloat16")

    def test_managed_memory(self):
        with cupy.cuda.using_allocator(cupy.cuda.malloc_managed):
            a = self.array(np.arange(9).reshape(3, 3))
            self.same(mm67.matmul(a, a), self.product(a, a))


if __name__ == "__main__":
    unittest.main()
