"""`lagloop design`."""

from pathlib import Path

import lagloop as ll
from lagloop.cli.console import begin, show
from lagloop.support.errors import InputError


def design(
    *, output: Path, frequencies: str | None = None, amplitudes: str | None = None, waveform: str | None = None
) -> None:
    """Write a network whose attractor has the given spectral lines, or is the given waveform.

    Parameters
    ----------
    output
        The file for the network, such as tones.lagloop, which generate and analyze read.
    frequencies
        Up to eight, in cycles per step, such as 0.05,0.13,1/3.
    amplitudes
        One for all, or one for each frequency; 1 by default.
    waveform
        Instead, a file with the values of one period, or - for standard input.
    """
    begin([waveform], [output])
    if output.suffix.lower() == ".toml":
        raise InputError(f"The network is saved in lagloop's own format, not as TOML; name it {output.stem}.lagloop.")
    network = ll.design(
        _numbers(frequencies, "--frequencies"),
        _numbers(amplitudes, "--amplitudes"),
        waveform=None if waveform is None else ll.read_series(waveform).values,
    )
    network.save(output)
    show(f"Wrote {network!r} to {output}.")


def _numbers(text: str | None, option: str) -> list[float] | None:
    if text is None:
        return None
    try:
        return [_quotient(*part.split("/", 1)) for part in text.split(",")]
    except ValueError, ZeroDivisionError:
        raise InputError(f"{option} must be numbers or fractions with commas between them, not {text!r}.") from None


def _quotient(numerator: str, denominator: str = "1") -> float:
    return float(numerator) / float(denominator)
