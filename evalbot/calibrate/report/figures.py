"""How the calibration report writes a statistic."""

from evalbot.calibrate.result import Pairs, RaterCeiling


def figure(value: float | None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.3f}"


def alpha_with_interval(measured: Pairs | RaterCeiling) -> str:
    if measured.alpha_interval is None:
        return figure(measured.alpha)
    low, high = measured.alpha_interval
    return f"{figure(measured.alpha)} ({low:.2f} to {high:.2f})"
