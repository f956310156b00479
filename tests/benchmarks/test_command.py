import re
import subprocess
import sys

import pytest

from tests.benchmarks import report
from tests.log.support import ROOT


def test_the_benchmark_runs_and_each_ratio_is_that_of_its_two_times(tmp_path):
    options = ["-n", "1000", "--growth", "2", "--trials", "1", "--dir", str(tmp_path), "--peers"]
    command = [sys.executable, "-m", "tests.benchmarks", *options]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    rows = re.findall(r"\| ([\d.]+ m?s) \| [^|]+: ([\d.]+ m?s) \| ([\d.]+) × \|", printed)
    assert len(rows) == 3
    for ours, floor, ratio in rows:
        assert float(ratio) == pytest.approx(in_ms(ours) / in_ms(floor), rel=0.02, abs=0.01)
    assert "| Growth | 1,000 events | 2,000 events |" in printed
    assert "| 2,000 events | As 2 logs, all open |" in printed
    assert list(tmp_path.iterdir()) == []


def in_ms(time):
    number, unit = time.split()
    return float(number) * {"ms": 1, "s": 1000}[unit]


def test_a_slower_time_is_not_reported_as_faster():
    def taking(ms):
        keys = ("append", "bare_append", "open", "state_at", "tables_at", "why", "cost", "scan")
        times = {"wall": {"p50": ms, "p95": ms, "sum": ms}}
        return dict.fromkeys((*keys, "fork", "fork_on_disk", "parse", "copy"), times) | {"n": 1}

    table = report.ratios(taking(6), taking(2), {"quick": taking(3), "slow": taking(60)}, "wall")
    assert "| Why, 100 deep | 6 ms | quick: 3 ms | 2.0 × slower |" in table
    assert "| Fork on disk | 6 ms | synced copy: 2 ms | 3.00 × |" in table
