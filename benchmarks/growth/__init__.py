"""Every command and public method at a size and at four times that, to find what is not linear.

`python -m benchmarks.growth PATTERN` prints each measurement, and can profile it.
"""

from __future__ import annotations

from pathlib import Path

from benchmarks.growth import networks, programs
from benchmarks.growth.survey import FACTOR, Timing, survey
from benchmarks.harness import Report

FAMILIES = (*networks.FAMILIES, *programs.FAMILIES)
_LISTED = 12


def measure(data: Path, quick: bool) -> list[Report]:
    timings = sorted(survey(FAMILIES, scale=0.25 if quick else 1), key=Timing.excess, reverse=True)
    report = Report(
        "Growth",
        f"Every command and public method on generated inputs of a size and of {FACTOR} times "
        "that: CPU time of the first call on a new model, on one thread, without start-up. "
        f"`excess` is how much faster the time grows than the job, so 1 is linear. These are the "
        f"worst {_LISTED} of {len(timings)}; `python -m benchmarks.growth` prints all. "
        "`pyagrum` converts there and back, and its excess is in pyAgrum's adding of variables.",
        ("input", "call", "size", "ms", f"ms at {FACTOR}x", "excess"),
    )
    report.rows += [timing.row() for timing in timings[:_LISTED]]
    return [report]
