"""Runs the functions of doc/weights.md on checkpoints that are written here, a code at a time."""

import re
import unittest
from pathlib import Path
from typing import Any

from cases import mm67, np

PAGE = (Path(__file__).parents[2] / "doc" / "weights.md").read_text(encoding="utf-8")
DOC: dict[str, Any] = {}
exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), DOC)  # noqa: S102

K, N = 256, 24
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


def words(codes, order=range(8)):
    """Eight columns to an int32; field i has column order[i]."""
    result = np.zeros((len(codes), codes.shape[1] // 8), np.uint32)
    for field, column in enumerate(order):
        result |= codes[:, column::8].astype(np.uint32) << np.uint32(4 * field)
    return result.view(np.int32)


class CheckpointTest(unittest.TestCase):
    def setUp(self):
        self.rng = np.random.default_rng(4)
        self.codes = self.rng.integers(0, 16, (K, N))

    def scales(self, group):
        """With so few bits that F16 holds each weight."""
        return (self.rng.integers(1, 32, (K // group, N)) / 256).astype(np.float16)

    def expect(self, packed, weights, order=slice(None), atol=0):
        got = mm67.matmul(np.eye(K, dtype=np.float16)[:, order], packed, out_dtype=np.float32)
        np.testing.assert_allclose(got, weights, rtol=0, atol=atol)

    def test_gptq(self):
        scales, zeros = self.scales(64), self.rng.integers(1, 16, (K // 64, N))
        for v2, g_idx in enumerate([np.arange(K) // 64, self.rng.permutation(K) // 64]):
            qweight, qzeros = words(self.codes.T).T.copy(), words(zeros - 1 + v2)
            packed, order = DOC["from_gptq"](qweight, qzeros, scales, g_idx, v2)
            self.expect(packed, (self.codes - zeros[g_idx]) * scales[g_idx], order)

    def test_awq(self):
        scales, zeros = self.scales(128), self.rng.integers(0, 16, (K // 128, N))
        order, group = [0, 2, 4, 6, 1, 3, 5, 7], np.arange(K) // 128
        packed = DOC["from_awq"](words(self.codes, order), words(zeros, order), scales)
        self.expect(packed, (self.codes - zeros[group]) * scales[group])

    def gguf(self, kind, *headers):
        data = bytearray()
        for column, block in np.ndindex(N, K // 32):
            codes = self.codes[32 * block : 32 * block + 32, column]
            data += b"".join(field[block, column].tobytes() for field in headers)
            data += bytes(int(codes[i] | codes[i + 16] << 4) for i in range(16))
        return DOC["from_gguf"](np.frombuffer(data, np.uint8).reshape(N, -1), kind)

    def test_gguf(self):
        d, m, group = self.scales(32), -4 * self.scales(32), np.arange(K) // 32
        d[1, 2] = 0
        e = self.rng.integers(120, 130, d.shape, np.uint8)
        self.expect(self.gguf("Q4_0", -d), (self.codes - 8) * -d[group])
        self.expect(self.gguf("Q4_1", d, m), self.codes * d[group] + m[group], atol=2**-9)
        self.expect(self.gguf("MXFP4", e), E2M1[self.codes] * 2.0 ** (e[group] - 127.0))

    def test_gpt_oss(self):
        e = self.rng.integers(120, 130, (K // 32, N), np.uint8)
        blocks = (self.codes[0::2] | self.codes[1::2] << 4).T.astype(np.uint8).reshape(N, -1, 16)
        weights = E2M1[self.codes] * 2.0 ** (e.repeat(32, axis=0) - 127.0)
        packed = DOC["from_gpt_oss"](np.stack([blocks, blocks]), np.stack([e.T, e.T + 1]))
        self.expect(packed, np.stack([weights, 2 * weights]))


if __name__ == "__main__":
    unittest.main()
