"""lagloop's forecasts beside its peers': python benchmarks/forecasting.py clean|noisy|real|ranges|verdicts [FOLDER]

For `real`, FOLDER may add CSV files of one series each, named like `tide.24.8.csv` for a period of 24.8 steps.
"""

import importlib
import sys
import time
from functools import partial
from pathlib import Path

import chaotic
import numpy as np
import pandas as pd
import peers
from scipy.signal import lfilter
from timing import print_header, print_row

import lagloop as ll

QUICK = 0.3  # a low effort, to compare times nearer to equal accuracy
OFFSET = 0.37  # standard deviations: no sensor has its zero at the system's own


def timed(fit, *arguments):
    start = time.process_time()
    return fit(*arguments), time.process_time() - start


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def track(truth, exponent, noise, train, ahead=1_000, against_peer=False):
    """Fit the first `train` values, and forecast from 20 later origins."""
    truth = truth + OFFSET * truth.std(axis=0)
    seen = truth + noise * truth.std(axis=0) * np.random.default_rng(0).standard_normal(truth.shape)
    origins = np.linspace(train, len(truth) - ahead, 20).astype(int)
    histories, truths = [seen[:origin] for origin in origins], truth[origins[:, None] + np.arange(ahead)]
    ll.fit(np.sin(0.7 * np.arange(200)) ** 3)  # load the kernels outside the timing
    model, cpu = timed(ll.fit, seen[:train])
    forecasts = [model.forecast(ahead, history=history) for history in histories]
    valid = peers.valid_steps(np.array([one.values for one in forecasts]), truths, truth.std(axis=0))
    stated = np.array([one.horizon for one in forecasts])

    def lyapunov_times(paths):
        return max(np.median(peers.valid_steps(np.array(paths), truths, truth.std(axis=0))), 1) * exponent

    low, high = model.diagnosis.lyapunov_interval or (0, 0)
    row = {
        "valid": lyapunov_times([one.values for one in forecasts]),
        "cpu": cpu,
        "coverage": np.mean(valid >= stated),
        "tightness": np.median(stated / np.maximum(valid, 1)),
        "exponent_error": abs((model.diagnosis.lyapunov or 0) / exponent - 1),
        "exponent_inside": low <= exponent <= high,
        "chaotic": model.diagnosis.regime == "chaotic",
    }
    if against_peer:
        quick, row["quick_cpu"] = timed(partial(ll.fit, effort=QUICK), seen[:train])
        row["quick_valid"] = lyapunov_times([quick.forecast(ahead, history=history).values for history in histories])
        peer, row["esn_cpu"] = timed(peers.echo_state, seen[:train])
        row["esn_valid"] = lyapunov_times(peer(histories, ahead))
    return row


def show(table):
    print_header(table.index.name, *table.columns)
    for name, row in table.iterrows():
        print_row(name, *(f"{value:.3g}" for value in row))


def swept(measure, name, values):
    """Each case on one core, so that CPU times are comparable."""
    return ll.sweep(measure, {name: values}).drop_vars(["status", "message"]).to_dataframe().astype(float)


def chaos(noise):
    table = swept(
        lambda system: track(*chaotic.flow(system), noise, 4_000, against_peer=True), "system", list(chaotic.FLOWS)
    )
    show(table)
    for label, prefix in (("By default", ""), (f"With effort={QUICK}", "quick_")):
        valid, cpu = table[prefix + "valid"] / table.esn_valid, table[prefix + "cpu"] / table.esn_cpu
        print(f"{label}, over the echo-state network: valid time {geometric_mean(valid):.2f}, CPU {cpu.median():.2f}")
    print(
        f"Horizon coverage {table.coverage.mean():.2f}, tightness {table.tightness.median():.2f}; "
        f"exponent error {table.exponent_error.median():.3f}, inside {table.exponent_inside.mean():.2f}"
    )


def ranges():
    cases = {
        "8 per period": lambda: track(*chaotic.flow("Rossler", 6_000, 8), 0, 4_000),
        "8 per period, 1% noise": lambda: track(*chaotic.flow("Rucklidge", 6_000, 8), 0.01, 4_000),
        "150 per period": lambda: track(*chaotic.flow("Rucklidge", 20_000, 150), 0, 12_000, 5_000),
        "150 per period, 1% noise": lambda: track(*chaotic.flow("Rucklidge", 20_000, 150), 0.01, 12_000, 5_000),
        "5% noise": lambda: track(*chaotic.flow("Rucklidge"), 0.05, 4_000),
        "300 points": lambda: track(*chaotic.flow("Rossler", 2_300, 10), 0, 300),
        "1,000 points, 1% noise": lambda: track(*chaotic.flow("Rucklidge", 3_000), 0.01, 1_000),
        "100,000 points": lambda: track(*chaotic.flow("Rucklidge", 104_000), 0, 100_000, 2_000),
        "Henon, 100 points": lambda: track(*chaotic.henon(600), 0, 100, 200),
        "Henon, 4,000 points": lambda: track(*chaotic.henon(4_500), 0, 4_000, 200),
        "Henon, 5% noise": lambda: track(*chaotic.henon(4_500), 0.05, 4_000, 200),
    }
    show(swept(lambda case: cases[case](), "case", list(cases)))


def real_series(folder):
    def from_statsmodels(name):
        return importlib.import_module(f"statsmodels.datasets.{name}").load_pandas().data

    series = {
        "Sunspots": (from_statsmodels("sunspots")["SUNACTIVITY"], 11),
        "CO2": (from_statsmodels("co2")["co2"], 52),
        "El Nino": (from_statsmodels("elnino").iloc[:, 1:].to_numpy().ravel(), 12),
        "Nile": (from_statsmodels("nile")["volume"], 5),
        "Electrical equipment": (from_statsmodels("elec_equip").iloc[:, 0], 12),
        "US unemployment": (from_statsmodels("macrodata")["unemp"], 12),
        "US GDP": (from_statsmodels("macrodata")["realgdp"], 4),
    }
    for path in sorted(Path(folder).glob("*.*.csv")) if folder else ():
        name, period = path.stem.split(".", 1)
        series[name] = ll.read_series(path), float(period)
    return {name: (np.asarray(values, float)[-5_000:], period) for name, (values, period) in series.items()}


def score_real(seen, period):
    """Fit the first 80%, and forecast two periods from ten origins."""
    truth, split = pd.Series(seen).interpolate().to_numpy(), len(seen) * 4 // 5
    steps = min(round(2 * period), len(seen) - split - 3)
    origins = np.unique(np.linspace(split, len(seen) - steps, 10).astype(int))
    truths, model = truth[origins[:, None] + np.arange(steps)], ll.fit(seen[:split])
    values, lower, upper = np.array(
        [
            (one.values, one.lower, one.upper)
            for one in (model.forecast(steps, history=seen[:origin]) for origin in origins)
        ]
    ).swapaxes(0, 1)
    linear = peers.autoregression(truth[:split], period, steps)([truth[:origin] for origin in origins], steps)
    nmse = {
        name: np.mean((made - truths) ** 2) / truth[split:].var()
        for name, made in (("nmse", values), ("ar_nmse", linear))
    }
    return nmse | {"coverage": np.mean((lower <= truths) & (truths <= upper))}


def real(folder=None):
    series = real_series(folder)
    show(table := swept(lambda name: score_real(*series[name]), "name", list(series)))
    ratios = table.nmse.clip(0.002) / table.ar_nmse.clip(
        0.002
    )  # so that one nearly exact series does not rule the mean
    print(
        f"\nError over AR's: {geometric_mean(ratios):.2f}, at worst {ratios.max():.2f}; "
        f"coverage of 90% bands {table.coverage.mean():.2f}"
    )


def verdict(kind, seed):
    random = np.random.default_rng(seed)
    size = (300, 1_000, 3_000)[seed % 3]
    noise, angle = random.standard_normal(size), random.uniform(0.1, 1.0)
    if kind == "noisy cycle":
        series = (
            np.tanh(random.uniform(0.5, 3) * np.sin(angle * np.arange(size))) + 10 ** random.uniform(-3, -0.5) * noise
        )
    elif kind == "AR noise":
        radius = random.uniform(0.3, 0.99)
        series = lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], noise)
    elif kind == "kicked oscillator":
        series = chaotic.kicked_oscillator(size, random)
    elif kind == "drifting pitch":
        series = np.sin(np.cumsum(angle * (1 + 0.005 * lfilter([1], [1, -0.995], noise)))) ** 3
    elif kind == "random walk":
        series = np.cumsum(noise)
    else:
        spectrum = np.fft.rfft(chaotic.flow(list(chaotic.FLOWS)[seed % 4], size)[0])
        series = np.fft.irfft(spectrum * np.exp(2j * np.pi * random.random(len(spectrum))))
    return {"regime": ll.fit(series).diagnosis.regime}


def verdicts():
    kinds = ["noisy cycle", "kicked oscillator", "drifting pitch", "AR noise", "random walk", "shuffled chaos"]
    found = ll.sweep(verdict, {"kind": kinds, "seed": range(20)})
    print(found["regime"].to_series().groupby("kind").value_counts().to_string())


if __name__ == "__main__":
    groups = {
        "clean": lambda: chaos(0.0),
        "noisy": lambda: chaos(0.01),
        "real": real,
        "ranges": ranges,
        "verdicts": verdicts,
    }
    groups[sys.argv[1]](*sys.argv[2:]) if sys.argv[1:] and sys.argv[1] in groups else sys.exit(__doc__)
