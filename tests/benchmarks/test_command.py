import subprocess
import sys

from tests.benchmarks.report import verdict
from tests.log.support import ROOT


def test_the_benchmark_gets_right_answers_and_judges_each_target(tmp_path):
    options = ["-n", "1000", "--growth", "2", "--dir", str(tmp_path), "--peers"]
    command = [sys.executable, "-m", "tests.benchmarks", *options]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    judged = [row for row in printed.splitlines() if "At most" in row or "Under" in row]
    assert len(judged) == 4
    assert all(row.endswith((f"{verdict(True)} |", f"{verdict(False)} |")) for row in judged)
    assert "| Growth | 1,000 events | 2,000 events |" in printed
    assert "| 2,000 events | As 2 logs, all open |" in printed
    assert list(tmp_path.iterdir()) == []
