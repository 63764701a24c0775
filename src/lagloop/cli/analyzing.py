"""`lagloop analyze`."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import lagloop as ll
from lagloop.cli.console import begin, brief, show, show_json, show_table
from lagloop.support.errors import InputError
from lagloop.support.words import in_prose
lazy from lagloop.plot import style

_ALIGNING = 200  # windows
_STABILITY = {True: "stable", False: "unstable", None: "undecided"}


def analyze(network: Path, /, *, count: int = 5, seed: int = 0, json: bool = False, plot: Path | None = None) -> None:
    """Find a network's attractor and exponents, beside its fixed points, onset and stationary states from theory.

    Parameters
    ----------
    network
        A TOML description, or a saved network.
    count
        How many Lyapunov exponents.
    seed
        The seed for the start.
    json
        Print one JSON object instead of text.
    plot
        Draw the network, return map, spectrum and exponents to this picture file.
    """
    begin([network], [], plot)
    net = ll.read_network(network)
    found = ll.attractor(net, count=count, rng=seed)
    results: dict[str, Any] = {"network": repr(net)} | {
        name: getattr(found, name) for name in ("regime", "note", "dimension", "period", "frequencies", "amplitudes")
    }
    results["pieces"] = found.pieces if found.pieces > 1 else None
    if found.window is not None:
        # The orbit has settled, so the transient only has to align the tangent vectors.
        exponents = found.lyapunov or ll.lyapunov(net, count=count, transient=_ALIGNING * net.lags, start=found.window)
        exponents = replace(exponents, exponents=exponents.exponents[:count], errors=exponents.errors[:count])
        # For regular motion the dimension is exact, and a barely negative exponent would make this estimate differ.
        irregular = found.regime in ("chaotic", "unknown")
        results |= {
            "unit_dimensions": [unit.dimension for unit in found.units],
            "exponents": exponents.exponents,
            "kaplan_yorke": exponents.kaplan_yorke if irregular else None,
        }
    from_theory, states = _theory(net)
    results |= from_theory
    rows = [
        {
            "stable": state.stable,
            "status": state.status,
            "frequencies": state.frequencies,
            "amplitudes": state.unit_amplitudes,
        }
        for state in states
    ]
    if json:
        show_json(results | {"states": rows})
    else:
        _show_analysis(results, rows)
    if plot:
        if found.window is None:
            raise InputError(f"{plot} was not drawn: the regime is {found.regime}, so there is no attractor to show.")
        _draw_analysis(net, ll.generate(net, max(200 * net.lags, 20_000), start=found.window).series, exponents, plot)


def _theory(network: Any) -> tuple[dict[str, Any], list[Any]]:
    """The results that theory can give, with the reasons for those that it cannot; and the stationary states."""
    results: dict[str, Any] = {}
    remarks: list[str | None] = []

    @contextlib.contextmanager
    def remarking() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            remarks.append(str(error))

    with remarking():
        results["fixed_points"] = [vars(point) for point in ll.theory.fixed_points(network)]
    # The critical value of equal gains says nothing about a network whose gains differ.
    vary, states = "all" if len(set(network.gains)) == 1 else "first", ll.theory.States()
    with remarking():
        onset = ll.theory.onset(network, vary=vary)
        results |= {"critical_gain": onset.gain, "vary": vary, "onset_frequency": onset.frequency}
    with remarking():
        states = ll.theory.solve(network)
    if text := " ".join(dict.fromkeys(filter(None, [*remarks, states.note]))):
        results["theory"] = text
    return results, states


def _show_analysis(results: dict[str, Any], states: list[dict[str, Any]]) -> None:
    points = [f"{brief(point['value'])} ({_STABILITY[point['stable']]})" for point in results.get("fixed_points", ())]
    results = results | {"fixed_points": in_prose(points) if points else None}
    lines = {name: brief(value) for name, value in results.items() if value is not None}
    if lines.pop("vary", "all") == "first":
        lines["critical_gain"] += " for the first layer, with the other gains as they are"
    for name, text in lines.items():
        show(f"{name.replace('_', ' '):<17}{text}")
    if states:
        show(f"\nStable states from theory, of {len(states)} found")
        show_table(
            ("status", "frequencies", "amplitudes"),
            ([row["status"], row["frequencies"], row["amplitudes"].round(9)] for row in states if row["stable"]),
            left=3,
        )


def _draw_analysis(network: Any, series: Any, exponents: Any, path: Path) -> None:
    series = series.reshape(len(series), -1)[:, 0]
    figure, axes = style.panels(2, 2)
    ll.plot.architecture(network, ax=axes[0])
    ll.plot.return_map(series, ax=axes[1])
    ll.plot.spectrum(series, ax=axes[2])
    ll.plot.lyapunov_spectrum(exponents, ax=axes[3])
    style.save(figure, path)
