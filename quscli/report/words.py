"""How the report spells numbers, tasks, models and features."""

import math
import re

from quscli.maps import ESTIMATORS
from quscli.maps.estimator import Output

NOTHING = "\u2013"
PROTOCOLS = {
    "holdout": "Held-out test group",
    "nested": "Nested cross-validation",
    "leave_site_out": "Each site left out in turn",
    "published": "The paper's protocol",
}
STATISTICS = {
    "iqr": "IQR",
    "sd": "SD",
    "min": "minimum",
    "max": "maximum",
    "q1": "first quartile",
    "q3": "third quartile",
}
SPELLINGS = {"pswe": "pSWE", "fib4": "FIB-4", "forns": "Forns", "dganet": "DGANet", "resnet": "ResNet"} | {
    name: name.upper() for name in ("apri", "bmi", "ast", "alt", "ggt", "alp", "inr", "svm", "lda", "cnn")
}


def number(value: float, decimals: int = 2) -> str:
    if math.isnan(value):
        return NOTHING
    return f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "\u2212").replace("inf", "∞")


def figures(value: float, like: float | None = None) -> str:
    """With the decimals that show three significant digits of `like`, or of the value itself."""
    size = abs(value if like is None else like)
    if not 0 < size < math.inf:
        return number(value, 0)
    if not 1e-4 < size < 1e7:
        return NOTHING if math.isnan(value) else f"{value:.2e}".replace("-", "\u2212")
    return number(value, max(0, 2 - math.floor(math.log10(size))))


def span(low: str, high: str) -> str:
    if NOTHING in (low, high):
        return ""
    return f"{low} to {high}" if "\u2212" in low else f"{low}\u2013{high}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p, 3 if p < 0.1 else 2)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def statistic(name: str) -> str:
    return STATISTICS.get(name, name)


def task(name: str) -> str:
    return name.replace(">=", " ≥ ") if ">=" in name else name.replace("=", ": ", 1)


def column(name: str) -> str:
    return SPELLINGS.get(name, name)


def model(name: str) -> str:
    kind, _, own = name.rpartition(":")
    if kind == "baseline":
        return column(own)
    own, _, variant = own.partition("@")
    spelled = " ".join(map(column, own.split("_"))).replace("CNN ", "CNN + ")
    return spelled + f" ({variant or kind})" * bool(variant or kind)


def outputs() -> dict[str, Output]:
    return {name: output for estimator in ESTIMATORS.values() for name, output in estimator.outputs.items()}


def source(feature: str) -> str:
    """The estimator's output from which a feature comes. A clinical column is its own source."""
    return max((name for name in outputs() if f"{feature}_".startswith(f"{name}_")), key=len, default=feature)


def meaning(feature: str) -> str:
    if not (output := outputs().get(name := source(feature))):
        return ""
    return ", ".join(filter(None, (output.title, statistic(feature[len(name) + 1 :]))))


def unit(feature: str) -> str:
    """Empty for a statistic that does not keep its map's unit."""
    if not (output := outputs().get(name := source(feature))):
        return ""
    return "" if re.search("skewness|kurtosis|variance", feature[len(name) :]) else output.unit
