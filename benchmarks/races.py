"""Times of netpoly and a peer on the same case, and the table that sums them up by job."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

from benchmarks.harness import Report, shown

_MOST_NAMED = 3  # of the cases on which a peer wins


class Race(NamedTuple):
    """The seconds of both sides, or None where one gave no answer.

    Attributes:
        stopped: The peer had not finished after `theirs`, so the ratio is a lower bound.
    """

    job: str
    peer: str
    case: str
    ours: float | None
    theirs: float | None
    stopped: bool = False

    @property
    def ratio(self) -> float | None:
        return self.theirs / self.ours if self.ours and self.theirs else None

    @property
    def is_lost(self) -> bool:
        if self.theirs is None or self.stopped:
            return False
        return self.ours is None or self.theirs < self.ours


def summary(title: str, method: str, races: Iterable[Race]) -> Report:
    """Return a row and a line of the plot for each job and peer. Each race is logged as it ends."""
    groups: dict[tuple[str, str], list[Race]] = {}
    for race in races:
        log(*race[:3], _duration(race.ours), _duration(race.theirs), race.ratio)
        groups.setdefault((race.job, race.peer), []).append(race)
    columns = ("job", "peer", "cases", "netpoly", "ratio", "worst", "best", "the peer wins on")
    report = Report(title, method, columns)
    for (job, peer), group in groups.items():
        both = [race for race in group if race.ratio]
        count = len(both) if len(both) == len(group) else f"{len(both)} of {len(group)}"
        typical = _duration(median(race.ours for race in both)) if both else None
        report.rows.append([job, peer, shown(count), typical, *ratios(group), losses(group)])
        report.plotted[f"{job} ({peer})"] = [race.ratio for race in both]
    return report


def ratios(races: Sequence[Race]) -> list[object]:
    """Return the geometric mean of the ratios, then the worst and the best, with their cases."""
    both = sorted((race for race in races if race.ratio), key=lambda race: race.ratio)
    if not both:
        return [None] * 3
    mean = geometric_mean(race.ratio for race in both)
    ends = [
        f"{'over ' * race.stopped}{shown(race.ratio)} ({race.case})" if len(both) > 1 else None
        for race in (both[0], both[-1])
    ]
    return [f"over {shown(mean)}" if any(race.stopped for race in both) else mean, *ends]


def losses(races: Sequence[Race]) -> str | None:
    """Return the cases on which the peer is quicker or alone in answering, or their number."""
    lost = [race.case for race in races if race.is_lost]
    return f"{len(lost)} cases" if len(lost) > _MOST_NAMED else ", ".join(lost) or None


def log(*cells: object) -> None:
    """Print the figures of one case, of which the page has only a summary."""
    print(*map(shown, cells), sep=" | ", file=sys.stderr)


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    scale, unit = (1, "s") if seconds >= 0.1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{shown(scale * seconds)} {unit}"
