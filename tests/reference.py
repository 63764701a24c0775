"""The cases in data/generation.json: values for Ein-Dor and Kanter's networks, measured by separate code."""

import json
from pathlib import Path

import numpy as np
import pytest

import lagloop as ll

DATA = Path(__file__).parent / "data"
CASES = {case["name"]: case for case in json.loads((DATA / "generation.json").read_text())["cases"]}


def cases_with(key):
    return pytest.mark.parametrize(
        "case", [pytest.param(case, id=name) for name, case in CASES.items() if key in case["expected"]]
    )


def network_of(case):
    spec = case["network"]
    if "W" in spec:
        first = spec["W"]
    else:
        wavenumbers, amplitudes, phases = (
            [[part[key] for part in unit] for unit in spec["units"]] for key in ("K", "R", "phi")
        )
        first = ll.fourier_weights(spec["N"], wavenumbers, amplitudes=amplitudes, phases=phases)
    return ll.Network([first, *spec["layers"]], gains=spec.get("gains", 1.0), activation=spec["activation"])


def start_of(case):
    lags, initial = case["network"]["N"], case["initial"]
    lag = np.arange(lags, 0, -1)
    return initial["chirp"] * np.sin(lag**2.0) + sum(
        size * np.cos(2 * np.pi * k * lag / lags) for k, size in initial["modes"]
    )


def settled(case):
    return ll.generate(network_of(case), 0, start=start_of(case), transient=case["transient"]).window


def assert_matches(found, expected):
    np.testing.assert_allclose(found, expected["value"], rtol=0, atol=expected["abs_tol"])
