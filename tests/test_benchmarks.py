"""The summaries on the benchmarks page hide no loss."""

import pytest

from benchmarks.races import Race, summary


def test_a_summary_names_each_win_of_the_peer_and_marks_lower_bounds():
    races = [
        Race("job", "peer", "gain", 1.0, 8.0),
        Race("job", "peer", "loss", 2.0, 1.0),
        Race("job", "peer", "only theirs", None, 9.0),
        Race("job", "peer", "only ours", 1.0, None),
        Race("long job", "peer", "stopped", 2.0, 10.0, stopped=True),
    ]
    report = summary("Title", "Method.", races)
    ends = ["0.5 (loss)", "8 (gain)", "loss, only theirs"]
    assert report.rows == [
        ["job", "peer", "2 of 4", "1.5 s", pytest.approx(2), *ends],
        ["long job", "peer", "1", "2 s", "over 5", None, None, None],
    ]
    assert report.plotted == {"job (peer)": [8, 0.5], "long job (peer)": [5]}
