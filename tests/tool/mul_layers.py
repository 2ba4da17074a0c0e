"""mm67 mul with gating, block scales and groups, on the default device: a GPU if there is one."""

import unittest

from mul_numpy import Array, np
from mul_values import ValueTest

ENDS = np.array([3, 3, 10, 11])


def by_groups(a, b, bias=0):
    bias = np.broadcast_to(bias, (len(b), 1, b.shape[2]))
    return np.vstack([x @ w + y for x, w, y in zip(np.split(a, ENDS[:-1]), b, bias)])


def gate(x):
    left, right = np.split(x, 2, axis=-1)
    return np.maximum(left, 0) * right


class Layers(ValueTest):
    def scales(self, *shape: int) -> Array:
        return 2.0 ** self.random.integers(-2, 2, shape)

    def test_gating_follows_the_bias(self) -> None:
        b, bias = self.integers(20, 12), self.integers(12)
        for a in (self.integers(20), self.integers(2, 5, 20)):
            product = self.mul(a, b, "--gated", "--activation=relu", bias=bias)
            self.assert_same(product, gate(a @ b + bias))

    def test_each_group_has_its_matrix_and_bias(self) -> None:
        a, b, bias = self.integers(11, 20), self.integers(4, 20, 6), self.integers(4, 1, 6)
        for ends in (ENDS, ENDS.astype(">u2"), ENDS.astype("f4")[:, None]):
            self.assert_same(self.mul(a, b, group_ends=ends, bias=bias), by_groups(a, b, bias))

    def test_a_layer_of_experts_as_checkpoints_store_it(self) -> None:
        a, w = self.integers(11, 200), self.integers(4, 260, 200)
        a_scale, w_scale = self.scales(11, 2), self.scales(4, 3, 2)
        options = ("-te4m3", "--transpose-b", "--gated", "--activation=relu")
        product = self.mul(a, w, *options, a_scale=a_scale, b_scale=w_scale, group_ends=ENDS)
        a = a * a_scale.repeat(128, 1)[:, :200]
        w = w * w_scale.repeat(128, 1).repeat(128, 2)[:, :260, :200]
        self.assert_same(product, gate(by_groups(a, w.swapaxes(1, 2))).astype("f4"), "f4")

    def test_wrong_shapes_and_types_are_refused(self) -> None:
        a, b, many = np.ones((11, 200)), np.ones((200, 130)), np.ones((4, 200, 2))
        self.refuse("two equal halves", a, b[:, 1:], "--gated")
        self.refuse("takes no --addend", a, b, "--gated", addend=np.ones((11, 65)))
        self.refuse("before gating halves it", a, b, "--gated", bias=np.ones(65))
        self.refuse("add --type=e4m3", a, b, a_scale=np.ones((11, 2)))
        self.refuse("no f64 result", a, b, "-te4m3", "--out-type=f64", a_scale=np.ones((11, 2)))
        self.refuse("needs 11 x 2", a, b, "-te4m3", a_scale=np.ones((11, 1)))
        self.refuse("needs 1 x 2", a, b.T[:9], "-te4m3", "--transpose-b", b_scale=np.ones((2, 1)))
        self.refuse("below the normal range", a, b, "-te4m3", b_scale=np.full((2, 2), 1e-40))
        self.refuse("one matrix for each group", a, b, group_ends=ENDS)
        self.refuse("each of the 4 matrices", a, many, group_ends=ENDS[1:])
        self.refuse("for real products", a * 1j, many, group_ends=ENDS)
        for ends in ([3, 0, 7, 1], [-1, 3, 3, 11], [1, 2, 3, 10], [1, 12, 12, 12], [1, 1.5, 2, 11]):
            self.refuse("never fall", a, many, group_ends=np.array(ends))

    def test_overflow_is_refused_but_an_inputs_nan_spreads(self) -> None:
        a, b = np.ones((11, 1), "f2"), np.ones((4, 1, 4), "f2")
        b[0, 0, 3] = np.nan
        c = self.mul(a, b, "--gated", group_ends=ENDS)
        self.assertEqual(np.argwhere(np.isnan(c)).tolist(), [[0, 1], [1, 1], [2, 1]])
        b[2, 0, [1, 3]] = 300
        self.refuse("overflows", a, b, "--gated", group_ends=ENDS)
        a, b, scale = np.ones((1, 1)), np.ones((1, 130)), np.array([[np.inf, 3e38]])
        self.assertEqual(np.isinf(self.mul(a, b, "-te4m3", b_scale=scale)).sum(), 128)
        self.refuse("scale the inputs down", 2 * a, b, "-te4m3", b_scale=scale)

    def test_integers_stay_exact(self) -> None:
        a, b = np.ones((11, 1), "i8"), np.arange(4).reshape(4, 1, 1) + 2**52
        self.assert_same(self.mul(a, b, group_ends=ENDS), by_groups(a, b).astype(float))
        a[5], b[2] = 3, 2**52 + 1
        self.refuse("pass 2^53", a, b, group_ends=ENDS)
        a, b = np.full((1, 140_000), 127, "i1"), np.full((140_000, 2), [1, 127], "i1")
        self.refuse("would wrap", a, b, "-ti8", "--gated")


if __name__ == "__main__":
    unittest.main()
