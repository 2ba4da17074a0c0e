#!/usr/bin/env python3
"""Fits the Hopper cost model's constants to the output of `tune time`. Needs SciPy."""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from typing import IO, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Vector: TypeAlias = NDArray[np.float64]

INITIALISER = re.compile(r"(?<=\} h100 = \{\n).*?(?=\};)", re.DOTALL)
NUMBER = re.compile(r"(?<![\w.])\d[\d.]*(?:e[-+]?\d+)?")

LEVEL = 0.6  # the weight of an error that a shape's ways share, which tells only between families
OUTLIER = 0.05  # beyond this, an error counts by its size and not by its square
NEAR = 0.15  # a way counts half if it is this much slower than the best
# Ways that are predicted to lie this close may be chosen for one another. It falls from pass to
# pass, so that a choice that is far from right still pulls at the constants.
DOUBTS = (0.03, 0.01, 0.003)
SEVERE = 0.05  # a loss of this size counts twice, and a larger one more often still
REGRET = 0.2  # the weight of the time that the choice loses
FAVOUR = 60  # and its factor for the shapes of --favour
ABSURD = 1e9  # microseconds, for a time that constants out of their range make negative or NaN


class Model:
    """Asks `tune predict`, so that the model has no second copy."""

    def __init__(self, questions: IO[bytes], answers: IO[bytes]) -> None:
        self.questions, self.answers = questions, answers
        self.built_in = self.answer()

    def answer(self) -> Vector:
        count = self.answers.readline()
        if not count:
            raise ValueError("tune predict has stopped")
        return np.frombuffer(self.answers.read(8 * int(count)))

    def predict(self, constants: Vector) -> Vector:
        self.questions.write(constants.tobytes())
        self.questions.flush()
        return self.answer()


def read_table(path: Path) -> list[list[str]]:
    lines = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines()]
    return [line for line in lines if line and not line[0].startswith("#")]


class Timings:
    """The lines whose ways are on offer. Neighbours with the same shape are one race."""

    def __init__(self, path: Path, model: Model, favoured: Path | None = None) -> None:
        lines = read_table(path)
        if any(len(line) != 8 for line in lines):
            raise ValueError(f"{path} is not the output of tune time, which has 8 columns")
        self.offered = np.isfinite(model.predict(model.built_in))
        lines = [line for line, offered in zip(lines, self.offered) if offered]
        if not lines:
            raise ValueError(f"{path} names no way that the planner offers")
        is_first = [i == 0 or line[1:7] != lines[i - 1][1:7] for i, line in enumerate(lines)]
        self.starts, self.race = np.flatnonzero(is_first), np.cumsum(is_first) - 1
        self.logs = np.log([float(line[7]) for line in lines])
        self.lag = self.behind(self.logs)
        shapes = [line[1:7] for line in read_table(favoured)] if favoured else []
        self.favour = np.array([FAVOUR if lines[i][1:7] in shapes else 1 for i in self.starts])

    def behind(self, logs: Vector) -> Vector:
        return logs - np.minimum.reduceat(logs, self.starts)[self.race]

    def mean(self, values: Vector, weights: Vector) -> Vector:
        """For each race."""
        return np.bincount(self.race, values * weights) / np.bincount(self.race, weights)

    def residuals(self, predicted: Vector, doubt: float) -> Vector:
        logs = np.log(predicted[self.offered])
        errors, weights = logs - self.logs, 1 / (1 + (self.lag / NEAR) ** 2)
        level = self.mean(errors, weights)
        harm = self.lag * (1 + self.lag / SEVERE)
        regret = self.mean(harm, np.exp(-self.behind(logs) / doubt))
        spread = np.concatenate([(errors - level[self.race]) * weights, LEVEL * level])
        tamed = spread / (1 + (spread / OUTLIER) ** 2) ** 0.25
        return np.concatenate([tamed, np.sqrt(REGRET * self.favour * (regret + doubt))])

    def describe(self, predicted: Vector) -> str:
        logs = np.log(predicted[self.offered])
        regret = np.expm1(self.mean(self.lag, 1.0 * (self.behind(logs) == 0)))
        return (
            f"mean error {np.abs(logs - self.logs).mean():.1%}, "
            f"the choice loses {regret.mean():.1%} on average and {regret.max():.1%} at most"
        )


def fit(model: Model, timings: Timings, inertia: float) -> Vector:
    def residuals(changes: Vector, doubt: float) -> Vector:
        predicted = model.predict(model.built_in * np.exp(changes))
        predicted = np.where(predicted > 0, predicted, ABSURD)
        return np.concatenate([timings.residuals(predicted, doubt), inertia * changes])

    changes = np.zeros(len(model.built_in))
    for doubt in DOUBTS:
        changes = least_squares(residuals, changes, args=(doubt,), max_nfev=50).x
    return np.array([float(f"{x:.3g}") for x in model.built_in * np.exp(changes)])


def refit(model: Model, args: argparse.Namespace) -> None:
    source = args.source.read_text(encoding="utf-8")
    block = INITIALISER.search(source)
    if not block or [float(x) for x in NUMBER.findall(block[0])] != list(model.built_in):
        raise ValueError(f"{args.source} does not hold {args.tune}'s constants; run make")
    timings = Timings(args.timings, model, args.favour)
    print(
        f"{len(timings.logs)} timings of {len(timings.starts)} shapes, "
        f"and {np.sum(~timings.offered)} of ways that are not on offer"
    )
    print("before:", timings.describe(model.predict(model.built_in)))
    if args.score:
        return
    fitted = fit(model, timings, args.inertia)
    print("after: ", timings.describe(model.predict(fitted)))
    texts = (re.sub(r"e\+?(-?)0*", r"e\1", f"{x:.5g}") for x in fitted)
    changed = NUMBER.sub(lambda _: next(texts), block[0])
    args.source.write_text(source.replace(block[0], changed), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tune", type=Path, help="the program, tools/tune/tune")
    parser.add_argument("timings", type=Path)
    parser.add_argument("source", type=Path, help="lib/plan/sm90_fitted.h, which is rewritten")
    parser.add_argument("--favour", type=Path, help="a list of shapes whose choices matter most")
    parser.add_argument("--score", action="store_true", help="only judge the present constants")
    parser.add_argument(
        "--inertia", type=float, default=0.2, help="the weight of a change's logarithm (0.2)"
    )
    args = parser.parse_args()
    try:
        command = [args.tune.resolve(), "predict", args.timings]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as tune:
            assert tune.stdin and tune.stdout
            refit(Model(tune.stdin, tune.stdout), args)
    except (OSError, ValueError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
