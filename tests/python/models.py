"""Gating, groups, block scales and 4-bit weights, with every library's arrays, against FP64."""

import copy
import pickle

from cases import ACTIVATIONS, Case, mm67, np

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
FP8 = "float8_e4m3fn"


def gate(sums, activation=lambda x: x):
    left, right = np.split(sums, 2, -1)
    return activation(left) * right


def by_groups(sums, ends):
    """From a matrix of sums for each group, the rows that the group has."""
    ends = np.maximum.accumulate(np.clip(ends, 0, sums.shape[1]))
    return np.concatenate([x[i:j] for x, i, j in zip(sums, [0, *ends], ends, strict=False)])


class Models(Case):
    random_cases = 100

    def need_fp8(self):
        if FP8 not in self.types:
            self.skipTest("these arrays have no 8-bit floats")

    def ends(self, *values, dtype="int32"):
        return self.array(np.array(values), dtype)

    def stored(self, *shape, dtype="float16"):
        """Weights as checkpoints keep them, with k last."""
        return self.draw(*shape[:-2], shape[-1], shape[-2], dtype=dtype).swapaxes(-1, -2)

    def scales(self, *shape, dtype="float32"):
        """In either order. Powers of two keep the sums exact."""
        values = 2.0 ** self.rng.integers(-2, 2, shape)
        if len(shape) < 2 or self.random.random() < 0.5:
            return self.array(values, dtype)
        return self.array(values.swapaxes(-1, -2).copy(), dtype).swapaxes(-1, -2)

    def scaled(self, x, scales, *blocks):
        scales = self.values(scales)
        for axis, block in enumerate(blocks, -len(blocks)):
            scales = scales.repeat(block, axis).take(range(x.shape[axis]), axis)
        return self.values(x) * scales

    def packed(self, format, *shape, group=32, zeros=None):
        """Packed weights, and their values."""
        codes = self.rng.integers(0, 16, (*shape[:-2], shape[-1], shape[-2])).swapaxes(-1, -2)
        small = (*shape[:-2], shape[-2] // group, shape[-1])
        exponents, zero = self.rng.integers(-3, 1, small), self.rng.integers(0, 16, small)
        if format == "mxfp4":
            values, scale = E2M1[codes], self.array(exponents + 127, "uint8")
        else:
            values = codes - (zero.repeat(group, -2) if zeros else 8.0)
            scale = self.array(2.0**exponents, "float16")
        zero = self.array(zero, zeros) if zeros else None
        packed = mm67.pack(self.array(codes, "uint8"), format, scale=scale, zero=zero)
        return packed, values * 2.0 ** exponents.repeat(group, -2)

    def close(self, x, expected):
        self.assertEqual(tuple(x.shape), expected.shape)
        np.testing.assert_allclose(self.values(x), expected, rtol=2e-5, atol=2e-4)

    def refused(self, kind, text, *arguments, function=mm67.matmul, **extras):
        with self.subTest(text), self.assertRaisesRegex(kind, text):
            function(*arguments, **extras)

    def test_gating(self):
        b, bias = self.stored(24, 10), self.draw(10)
        for a_shape in ((7, 24), (24,), (2, 3, 24), (0, 24)):
            a = self.draw(*a_shape, dtype="float16")
            sums = self.product(a, b)
            self.same(mm67.matmul(a, b, gated=True, out_dtype="float32"), gate(sums))
        a = self.draw(2, 7, 24, dtype="float16")
        extras = {"a_scale": self.scales(2, 7, 1), "b_scale": self.scales(10), "bias": bias}
        sums = self.product(a, b) * self.values(extras["a_scale"]) * self.values(extras["b_scale"])
        for name, function in ACTIVATIONS.items():
            c = mm67.matmul(
                a, b, gated=True, alpha=0.25, activation=name, out_dtype="float32", **extras
            )
            self.close(c, gate(sums / 4 + self.values(bias), function))

    def test_groups(self):
        a, b = self.draw(37, 40, dtype="float16"), self.stored(5, 40, 12)
        sums = self.product(a, b)
        for ends in ((3, 3, 20, 36, 37), (0, 0, 37, 37, 37), (9, 2, -5, 30, 1000)):
            c = mm67.matmul(a, b, group_ends=self.ends(*ends))
            self.same(c, by_groups(sums, ends), "float16")
        self.same(mm67.matmul(a, b[:1], group_ends=self.ends(37)), sums[0])
        self.same(mm67.matmul(a[:0], b, group_ends=self.ends(0, 0, 0, 0, 0)), sums[0, :0])

    def test_groups_with_vectors_and_gating(self):
        # As many groups as rows, so that a shape alone does not tell which of the two it counts.
        a, b, ends = self.draw(4, 16, dtype="float16"), self.stored(4, 16, 6), (0, 3, 3, 4)
        for name, shape, meaning in (
            ("bias", (4, 6), (4, 1, 6)),
            ("bias", (4, 1, 6), (4, 1, 6)),
            ("bias", (6,), (6,)),
            ("bias", (4, 1), (4, 1)),
            ("a_scale", (4, 1), (4, 1)),
            ("b_scale", (4, 6), (4, 1, 6)),
            ("b_scale", (4, 1, 1), (4, 1, 1)),
        ):
            x = self.draw(*shape)
            combine = np.add if name == "bias" else np.multiply
            expected = by_groups(combine(self.product(a, b), self.values(x).reshape(meaning)), ends)
            extras = {name: x, "group_ends": self.ends(*ends), "out_dtype": "float32"}
            with self.subTest(name=name, shape=shape):
                self.same(mm67.matmul(a, b, **extras), expected)
                self.same(mm67.matmul(a, b, gated=True, **extras), gate(expected))

    def test_ends_as_programs_have_them(self):
        a, b = self.draw(9, 8, dtype="float16"), self.stored(3, 8, 4)
        for ends in (
            self.ends(2, 0, 7, 0, 9, 0)[::2],
            self.ends(2, 7, 9, dtype="int64"),
            self.ends(2, 0, 7, 0, 2**32 + 8, 0, dtype="int64")[::2],
            np.array([9, 7, 2], "int32")[::-1],
            np.cumsum([2, 5, 2]),
        ):
            c = mm67.matmul(a, b, group_ends=ends)
            self.same(c, by_groups(self.product(a, b), (2, 7, 9)))

    def test_block_scales(self):
        self.need_fp8()
        for a_shape, b_shape, a_blocks, b_blocks in (
            ((5, 256), (256, 256), (5, 2), (2, 2)),
            ((33, 300), (300, 130), (33, 3), (3, 2)),
            ((5, 100), (100, 130), (5, 1), (1, 2)),
            ((5, 130), (130, 100), (5, 2), (2, 1)),
            ((130,), (130, 130), (2,), (2, 2)),
            ((2, 3, 130), (130, 130), (2, 3, 2), (2, 2)),
            ((2, 3, 130), (130, 130), (3, 2), (2, 2)),
            ((2, 1, 130), (130, 130), (2, 1, 2), (2, 2, 2)),
            ((2, 1, 3, 130), (4, 130, 130), (2, 1, 3, 2), (4, 2, 2)),
            ((3, 130), (2, 130, 130), (2, 3, 2), (2, 2)),
        ):
            a, b = self.draw(*a_shape, dtype=FP8), self.stored(*b_shape, dtype=FP8)
            a_scale, b_scale = self.scales(*a_blocks), self.scales(*b_blocks)
            x, y = self.scaled(a, a_scale, 128), self.scaled(b, b_scale, 128, 128)
            with self.subTest(a=a_shape, b=b_shape, a_scale=a_blocks, b_scale=b_blocks):
                self.same(mm67.matmul(a, b, a_scale=a_scale, b_scale=b_scale), x @ y)

    def test_random_layouts_of_block_scales(self):
        self.need_fp8()
        for case in range(self.random_cases):
            m, n, k = (self.random.choice(sizes) for sizes in ((1, 3), (2, 130), (5, 128, 260)))
            batch = [self.random.randint(1, 3) for _ in range(self.random.randint(0, 2))]
            make = self.scattered if case % 2 else lambda x, t="float32": self.draw(*x, dtype=t)
            a, b = make([*batch, m, k], FP8), make([*self.broadcastable(batch), k, n], FP8)
            a_scale = make([*self.broadcastable(batch), m, -(-k // 128)])
            b_scale = make([*self.broadcastable(batch), -(-k // 128), -(-n // 128)])
            sums = self.scaled(a, a_scale, 128) @ self.scaled(b, b_scale, 128, 128)
            gated = case % 3 == 0
            with self.subTest(case=case):
                c = mm67.matmul(a, b, a_scale=a_scale, b_scale=b_scale, gated=gated)
                self.same(c, gate(sums) if gated else sums)

    def test_block_scales_on_one_side(self):
        self.need_fp8()
        a, b = self.draw(2, 5, 300, dtype=FP8), self.stored(300, 130, dtype=FP8)
        for a_shape, a_block, b_shape, b_blocks in (
            ((2, 5, 1), 300, (3, 2), (128, 128)),
            ((2, 5, 3), 128, (1, 130), (300, 1)),
            ((1,), 300, (3, 2), (128, 128)),
        ):
            a_scale, b_scale = self.scales(*a_shape), self.scales(*b_shape)
            expected = self.scaled(a, a_scale, a_block) @ self.scaled(b, b_scale, *b_blocks)
            self.same(mm67.matmul(a, b, a_scale=a_scale, b_scale=b_scale), expected)

    def test_block_scales_with_groups_and_gating(self):
        self.need_fp8()
        a, b, ends = self.draw(9, 200, dtype=FP8), self.stored(3, 200, 260, dtype=FP8), (4, 4, 9)
        for b_shape in ((3, 2, 3), (2, 3)):
            a_scale, b_scale = self.scales(9, 2), self.scales(*b_shape)
            sums = self.scaled(a, a_scale, 128) @ self.scaled(b, b_scale, 128, 128)
            extras = {"a_scale": a_scale, "b_scale": b_scale, "group_ends": self.ends(*ends)}
            self.same(mm67.matmul(a, b, **extras), by_groups(sums, ends))
            self.close(mm67.matmul(a, b, gated=True, **extras), gate(by_groups(sums, ends)))

    def test_wrong_shapes_are_refused_with_the_right_ones(self):
        a, b = self.draw(5, 300, dtype="float16"), self.stored(3, 300, 130)
        ends = self.ends(1, 2, 5)
        for text, x, y, extras in (
            (r"group_ends has shape \(2,\), but must have \(3,\)", a, b, {"group_ends": ends[:2]}),
            (r"group_ends has shape \(1, 3\)", a, b, {"group_ends": ends[None]}),
            (r"\(m, k\) and \(groups, k, n\)", a[None], b, {"group_ends": ends}),
            (r"\(m, k\) and \(groups, k, n\)", a, b[0], {"group_ends": ends}),
            (r"must have \(3, 130\)", a, b, {"group_ends": ends, "bias": self.draw(2, 130)}),
            (r"must have \(3, 130\)", a, b, {"group_ends": ends, "bias": self.draw(3, 5, 1)}),
            (r"broadcast to \(5, 130\)", a, b, {"group_ends": ends, "a_scale": self.draw(3, 5, 1)}),
            ("an even number of columns", a, b[0, :, :7], {"gated": True}),
            ("an even number of columns", a, b[0, :, 0], {"gated": True}),
            (r"broadcast to \(5, 130\)", a, b[0], {"gated": True, "bias": self.draw(65)}),
            ("one column; only 8-bit floats", a, b[0], {"a_scale": self.draw(5, 3)}),
            ("one row; only 8-bit floats", a, b[0], {"b_scale": self.draw(3, 2)}),
        ):
            self.refused(ValueError, text, x, y, **extras)
        self.refused(TypeError, "must be int32 or int64", a, b, group_ends=self.draw(3))
        self.refused(TypeError, "group_ends is a list", a, b, group_ends=[1, 2, 5])

    def test_wrong_block_scales_are_refused_with_the_right_shape(self):
        self.need_fp8()
        a, b = self.draw(5, 300, dtype=FP8), self.stored(300, 130, dtype=FP8)
        for shape in ((5, 2), (3, 5), (1, 3), (3,), (2, 5, 3)):
            self.refused(ValueError, r"a_scale has .*\(5, 3\) for", a, b, a_scale=self.draw(*shape))
        for shape in ((2, 3), (3, 1), (3, 130), (2,)):
            self.refused(ValueError, r"b_scale has .*\(3, 2\) for", a, b, b_scale=self.draw(*shape))
        self.refused(ValueError, "a_scale.* f16", a, b, a_scale=self.draw(5, 3, dtype="float16"))

    def test_packed_weights(self):
        for format, group, zeros in (
            ("u4", 32, None),
            ("u4", 64, "uint8"),
            ("u4", 128, "float16"),
            ("u4", 256, "uint8"),
            ("mxfp4", 32, None),
        ):
            b, values = self.packed(format, 256, 24, group=group, zeros=zeros)
            self.assertEqual((b.shape, b.format), ((256, 24), format))
            for dtype in {"float16", "bfloat16"} & set(self.types):
                for a_shape in ((5, 256), (256,), (2, 3, 256)):
                    with self.subTest(format=format, group=group, dtype=dtype, a=a_shape):
                        a = self.draw(*a_shape, dtype=dtype)
                        self.same(mm67.matmul(a, b, out_dtype="float32"), self.values(a) @ values)
                        self.assertEqual(mm67.matmul(a, b).dtype, a.dtype)

    def test_packed_weights_in_batches_and_groups(self):
        b, values = self.packed("u4", 3, 64, 10)
        one, one_values = self.packed("mxfp4", 64, 10)
        for a in (
            self.draw(2, 64, dtype="float16"),
            self.draw(3, 2, 64, dtype="float16"),
            self.draw(5, 3, 2, 64, dtype="float16"),
            self.draw(2, 3, 5, 64, dtype="float16").swapaxes(0, 2),
        ):
            self.same(mm67.matmul(a, b, out_dtype="float32"), self.values(a) @ values)
            self.same(mm67.matmul(a, one, out_dtype="float32"), self.values(a) @ one_values)
        a, bias, ends = self.draw(9, 64, dtype="float16"), self.draw(3, 10), (0, 4, 9)
        sums = by_groups(self.values(a) @ values + self.values(bias)[:, None], ends)
        extras = {"bias": bias, "group_ends": self.ends(*ends), "out_dtype": "float32"}
        self.same(mm67.matmul(a, b, **extras), sums)
        c = mm67.matmul(a, b, gated=True, activation="relu", **extras)
        self.close(c, gate(sums, ACTIVATIONS["relu"]))

    def test_packed_weights_are_shared_and_not_saved(self):
        b, _ = self.packed("u4", 32, 8)
        self.assertIs(copy.deepcopy([b])[0], b)
        self.refused(TypeError, "pack them again", b, function=pickle.dumps)

    def test_what_cannot_be_packed(self):
        codes, scale = self.array(np.ones((64, 8)), "uint8"), self.draw(2, 8, dtype="float16")
        for kind, text, x, format, y in (
            (ValueError, "format is 'nf4'", codes, "nf4", scale),
            (
                TypeError,
                "codes has type .*int8.*uint8",
                self.draw(64, 8, dtype="int8"),
                "u4",
                scale,
            ),
            (ValueError, r"codes has shape \(8,\)", codes[0], "u4", scale),
            (ValueError, r"scale has shape \(1, 1, 2, 8\)", codes, "u4", scale[None, None]),
            (ValueError, "scale.*8", codes, "u4", scale[:, :7]),
            (ValueError, "scale.*f16", codes, "mxfp4", scale),
            (ValueError, "16", codes * 16, "u4", scale),
        ):
            self.refused(kind, text, x, format, function=mm67.pack, scale=y)
        a, b = self.draw(3, 64, dtype="float16"), mm67.pack(codes, "u4", scale=scale)
        self.refused(ValueError, "a row for each column", a[:, :32], b)
        self.refused(ValueError, "f32", self.draw(3, 64), b)
        self.refused(TypeError, "a is a Packed", b, a)
        self.refused(TypeError, "b has type .*uint8.*mm67.pack", a, codes)


class WrittenModels(Models):
    """For libraries whose arrays can be written."""

    def test_random_layouts_of_groups(self):
        for case in range(60):
            groups, m, n, k = (self.random.choice([1, 2, 8, 24]) for _ in "gmnk")
            a, b = self.scattered([m, k], "float16"), self.scattered([groups, k, n], "float16")
            bias, out = self.scattered([groups, 1, n]), self.scattered([m, n])
            ends = np.sort(self.rng.integers(0, m + 2, groups))
            expected = self.values(out).copy()
            rows = by_groups(self.product(a, b) + self.values(bias), ends)
            expected[: len(rows)] = rows
            with self.subTest(case=case):
                mm67.matmul(a, b, out=out, bias=bias, group_ends=self.ends(*ends))
                self.same(out, expected)

    def test_rows_past_the_last_end_are_left_alone(self):
        a, b, ends = self.draw(9, 8, dtype="float16"), self.stored(2, 8, 4), (2, 6)
        out = self.draw(9, 4)
        expected = self.values(out).copy()
        expected[:6] = 2 * expected[:6] + by_groups(self.product(a, b), ends)
        self.same(mm67.matmul(a, b, out=out, beta=2, group_ends=self.ends(*ends)), expected)

    def test_a_gated_out_has_half_the_columns(self):
        a, b, out = self.draw(3, 8), self.draw(8, 4), self.draw(3, 2)
        self.refused(ValueError, r"product has \(3, 2\)", a, b, gated=True, out=self.draw(3, 4))
        self.refused(ValueError, "beta", a, b, gated=True, out=out, beta=1)
        self.same(mm67.matmul(a, b, gated=True, out=out), gate(self.product(a, b)))

    def test_packed_weights_owe_nothing_to_their_arrays(self):
        codes, scale = self.array(np.full((32, 8), 11), "uint8"), self.array(np.ones(8), "float16")
        b, a = mm67.pack(codes, "u4", scale=scale), self.array(np.ones((1, 32)), "float16")
        codes[...], scale[...] = 0, 0
        self.same(mm67.matmul(a, b), np.full((1, 8), 96))
