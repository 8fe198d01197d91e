"""Tells slower code from a slower machine, and a real change from noise."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from spwin.compare.statistics import Change, change, corrected
from spwin.results import Case


@dataclass(frozen=True)
class Drift:
    """How the machine under some cases changed."""

    backend: str
    controls: list[Change]
    factor: float


@dataclass(frozen=True)
class Finding:
    label: str
    change: Change
    drift: float
    p_value: float  # corrected, for the direction in which it moved
    verdict: str  # slower, faster, unsure, or nothing

    @property
    def ratio(self) -> float:
        return self.change.ratio / self.drift


def _controls(case: Case) -> dict[str, Case]:
    backend = "opencl" if case["backend"] == "cuda" else case["backend"]
    return {control.name: control for control in case.controls if control["backend"] == backend}


def _drift(changes: Sequence[Change]) -> Drift:
    """What most cases share is the machine's doing, as far as a control moved the same way.

    The controls alone would not do, as each case has its own mix of memory and compute. Nor would
    the cases alone, as a change in the code can slow them all.
    """
    old, new = _controls(changes[0].old), _controls(changes[0].new)
    controls = [change(old[name], new[name]) for name in old if name in new]
    least = min((control.low for control in controls), default=1)
    most = max((control.high for control in controls), default=1)
    typical = median(each.ratio for each in changes)
    return Drift(changes[0].new["backend"], controls, min(max(typical, least), most))


def judge(
    changes: dict[str, Change], threshold: float, alpha: float, *, same_run: bool
) -> tuple[list[Finding], list[Drift]]:
    groups = defaultdict(list)
    for label, each in changes.items():
        groups[id(each.old.controls), id(each.new.controls), each.new["backend"]].append(label)
    factors, drifts = dict.fromkeys(changes, 1.0), []
    for labels in [] if same_run else groups.values():
        drifts.append(_drift([changes[label] for label in labels]))
        factors |= dict.fromkeys(labels, drifts[-1].factor)

    limit = 1 + threshold
    slower = corrected([c.p_value(factors[n] * limit, above=True) for n, c in changes.items()])
    faster = corrected([c.p_value(factors[n] / limit, above=False) for n, c in changes.items()])
    findings = []
    for (label, each), *p_values in zip(changes.items(), slower, faster, strict=True):
        ratio = each.ratio / factors[label]
        p_value, direction = (p_values[0], "slower") if ratio > 1 else (p_values[1], "faster")
        verdict = direction if p_value < alpha else "" if 1 / limit <= ratio <= limit else "unsure"
        findings.append(Finding(label, each, factors[label], p_value, verdict))
    return findings, drifts
