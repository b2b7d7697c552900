"""Accuracy and speed of iterative hinge minimisation. Run `python -m benchmarks.hinge`."""

import time
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from robustcheck._attacks.populations import draw
from robustcheck._losses.model import Model
from robustcheck._losses.populations.losses import population_loss
from robustcheck._losses.populations.optima import population_optimum
from robustcheck._losses.robust import LOSSES
from robustcheck._measures.balls import WInf
from robustcheck.estimators._hinge import iterative_hinge

ROWS, DIM, REPEATS = 2000, 20, 10
TRAIN, TEST, OUTLIERS = WInf(0.01), WInf(0.02), 0.02


def logistic(X, y):
    return LogisticRegression(fit_intercept=False).fit(X, y).coef_[0]


def measure(fit, population, samples):
    """Return each fit's population robust loss over a proved bound on the least, and CPU time."""
    least = population_optimum(population, TEST, intercept=False).lower
    fit(samples[0].X, samples[0].y)  # imports are not timed
    start = time.process_time()
    models = [Model(fit(sample.X, sample.y)) for sample in samples]
    seconds = (time.process_time() - start) / len(samples)
    return [population_loss(population, model, TEST) / least for model in models], seconds


def main():
    population = LOSSES["classification"].populations(DIM)["one-sided-flips"]
    attack = {"ball": TRAIN, "fraction": OUTLIERS, "move": "tilt", "replace": "leverage"}
    rng = np.random.default_rng(0)
    samples = [draw(population, ROWS, rng, **attack)[1] for _ in range(REPEATS)]
    hinge = partial(iterative_hinge, train_radius=TRAIN.radius, test_radius=TEST.radius)
    fits = {
        "iterative_hinge": hinge,
        "  without outlier removal": partial(hinge, outlier_removal="none"),
        "LogisticRegression": logistic,
    }
    with threadpool_limits(1):
        results = {name: measure(fit, population, samples) for name, fit in fits.items()}
    print(
        f"{ROWS} x {DIM}, 2% of labels flipped, train radius {TRAIN.radius}, "
        f"{OUTLIERS:.0%} leverage outliers, test radius {TEST.radius}, {REPEATS} samples"
    )
    print(f"{'':26}{'loss / optimum':>15}{'worst':>7}{'CPU s a fit':>13}{'time / logistic':>17}")
    for name, (ratios, seconds) in results.items():
        relative = seconds / results["LogisticRegression"][1]
        print(
            f"{name:26}{np.median(ratios):15.2f}{max(ratios):7.2f}{seconds:13.4f}{relative:17.1f}"
        )


if __name__ == "__main__":
    main()
