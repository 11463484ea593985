"""The coverage study reaches below the public interface, so check that it still runs."""

import runpy
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[3] / "benchmarks" / "coverage_study.py"


def test_the_study_prints_a_row_for_each_cell(tmp_path, monkeypatch, capsys):
    options = ["--n-datasets", "3", "--learners", "linear"]
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, str(tmp_path), *options])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    printed = capsys.readouterr().out
    assert printed.count("| mse |") == 4 * 4  # Four cells, in three methods and the comparisons.
    assert "nan" not in printed


def test_the_study_of_validation_prints_its_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(SCRIPT.parent)
    study = runpy.run_path(str(SCRIPT.with_name("validation_coverage.py")))
    for cells in ("VALIDATED", "CALIBRATED", "DIVIDED"):
        del study[cells][1:]
    monkeypatch.setattr(sys, "argv", [SCRIPT.name, str(tmp_path), "--n-datasets", "2"])
    study["main"]()
    printed = capsys.readouterr().out
    assert printed.count("| logistic, ") == 3 + 1 + 4  # Metrics; the band; metrics × subgroups.
    assert "nan" not in printed
