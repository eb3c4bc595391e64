"""`bench.gpu` on tiny models, so that it works when a card is at hand."""

import os
import subprocess
import sys
from pathlib import Path

from bench.gpu import __main__ as driver
from tests.support import CHECKOUT


def benchmark(*parts, **environment):
    command = [sys.executable, "-m", "bench.gpu", "--tiny", "--device=cpu", *parts]
    return subprocess.check_output(command, cwd=CHECKOUT, env=os.environ | environment, text=True)


def test_the_engines_parts_need_none_of_the_services_libraries(tmp_path):
    for library in ("celery", "pydantic", "sqlalchemy"):
        Path(f"{library}.py").write_text("raise ImportError")
    printed = benchmark("rounds", "traces", PYTHONPATH=str(tmp_path))
    assert printed.count("the CPU's attention kernel; deviation") == 5


def test_a_whole_search_runs_on_saved_models():
    assert "then 4 rounds of" in benchmark("cbs")


def test_a_part_that_runs_out_of_time_is_ended_and_fails(monkeypatch, capsys):
    monkeypatch.chdir(CHECKOUT)
    monkeypatch.setattr(driver, "MOST_SECONDS", 0.1)
    assert not driver.run_apart("rounds", ["--tiny"])
    assert "rounds FAILED after" in capsys.readouterr().out
