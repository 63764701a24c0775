"""Online speed, batch recovery of sin teachers, and learnability on fresh teachers: python benchmarks/learning.py"""

import math
import sys

import numba
import numpy as np
from timing import best_times, print_header, print_row

import lagloop as ll


def plain_loop(sine):
    @numba.njit(fastmath=True)
    def run(weights, series, rate):
        """`weights` has a row per student, oldest lag first."""
        lags = weights.shape[1]
        for pair in range(len(weights)):
            own, values = weights[pair], series[pair]
            for t in range(lags, len(values)):
                window = values[t - lags : t]
                field = 0.0
                for lag in range(lags):
                    field += own[lag] * window[lag]
                output = math.sin(field) if sine else math.tanh(field)
                change = rate / lags * (values[t] - output) * (math.cos(field) if sine else 1 - output**2)
                for lag in range(lags):
                    own[lag] += change * window[lag]
        return weights

    return run


def online_speed(lags, activation, pairs, plain):
    teachers = [ll.random_network(lags, gains=2.0, activation=activation, rng=seed) for seed in range(pairs)]
    students = [ll.random_network(lags, gains=0.1, activation=activation, rng=900 + seed) for seed in range(pairs)]
    steps = 1_500_000 // pairs
    series = ll.generate(teachers, lags + steps, transient=100 * lags, noise=0.01).series
    weights = np.array([0.1 * student.weights[0][0, ::-1] for student in students])
    times = best_times(
        lambda: ll.train(students, series, target=0, threads=1), lambda: plain(weights.copy(), series, 2.0), repeats=3
    )
    print_row(
        f"{pairs} x {lags}:1 {activation}",
        *(f"{time * 1e9 / steps / pairs:.1f}" for time in times),
        f"{times[1] / times[0]:.1f}x",
    )


def speed():
    print_header("Pairs", "lagloop, ns per step", "Plain Numba", "Ratio")
    for activation in ("tanh", "sin"):
        plain = plain_loop(activation == "sin")
        for lags, pairs in [(23, 64), (50, 100), (190, 64), (700, 64), (50, 1)]:
            online_speed(lags, activation, pairs, plain)


def recovery():
    print_header("Gain", "Values", "Teachers recovered, of 40")
    for gain, size in [(2, 1_000), (2.5, 300), (2.5, 1_000), (3, 1_000), (4, 5_000), (4.5, 5_000), (5, 5_000)]:
        teachers = [ll.random_network(50, gains=gain, activation="sin", rng=5_000 + seed) for seed in range(40)]
        students = [ll.random_network(50, gains=0.1, activation="sin", rng=seed) for seed in range(40)]
        trained = ll.train(students, ll.generate(teachers, size, transient=10_000).series, rule="batch", restarts=1)
        print_row(
            gain, f"{size:,}", sum(ll.overlap(teacher, one.network) > 0.99 for teacher, one in zip(teachers, trained))
        )


def estimate_and_truth(kind, seed):
    random = np.random.default_rng([seed, len(kind)])
    noise = 10 ** random.uniform(-3, -1)
    if kind == "hidden layer":
        shape = {
            "lags": int(random.choice([8, 12, 20])),
            "hidden": int(random.integers(2, 4)),
            "activation": ["tanh", "linear"],
        }
        teacher, size = (
            ll.random_network(**shape, gains=[random.uniform(1.2, 3.5), 1], rng=random),
            random.choice([150, 600]),
        )
        kind = random.choice(["clean", "dynamical noise", "observation noise"])
    else:
        shape = {"lags": int(random.choice([20, 50, 100])), "activation": str(random.choice(["tanh", "tanh", "sin"]))}
        teacher, size = (
            ll.random_network(**shape, gains=random.uniform(0.9, 2.8), rng=random),
            shape["lags"] * random.choice([4, 10, 40]),
        )
    series = ll.generate(
        teacher, size, transient=300 * teacher.lags, noise=noise * (kind == "dynamical noise"), rng=random
    ).series
    if series.std() < 0.15:
        return {}
    series += noise * (kind == "observation noise") * random.standard_normal(size)
    options = {"rule": "gradient"} if seed % 4 == 0 and not teacher.hidden else {"rule": "batch", "restarts": 4}
    student = ll.train(ll.random_network(**shape, gains=0.3, rng=random), series, **options).network
    return {"truth": ll.overlap(teacher, student), "estimate": ll.learnability(student, series).overlap}


def learnability(seeds=range(3_000, 3_200)):
    kinds = ["clean", "dynamical noise", "observation noise", "hidden layer"]
    found = ll.sweep(estimate_and_truth, {"kind": kinds, "seed": seeds})
    print_header("Teachers", "Count", "Cannot tell", "RMS error", "Bias", "Above 0.9 when R < 0.6")
    for kind, truth, estimate in zip(kinds, found["truth"].values, found["estimate"].values):
        errors, count = (estimate - truth)[np.isfinite(estimate)], np.isfinite(truth).sum()
        wrong = f"{((estimate > 0.9) & (truth < 0.6)).sum()} of {((truth < 0.6) & np.isfinite(estimate)).sum()}"
        print_row(
            kind, count, count - len(errors), f"{np.sqrt(np.mean(errors**2)):.3f}", f"{errors.mean():+.3f}", wrong
        )


if __name__ == "__main__":
    for part in (speed, recovery, learnability):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
