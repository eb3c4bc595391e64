from pathlib import Path
from statistics import fmean, stdev

import pytest

from tests.support import CHECKOUT

GRID = """
datasets: [{name: sums.csv, label: sums}]
models: [MODEL_A, MODEL_B]
seeds: [0, 1]
settings: {prompt: short.txt, traces: 3, beam_width: 1, candidates_per_round: 2}
arms:
  - {method: greedy, seeds: 0}
  - {name: votes, method: self-consistency, models: best}
  - {method: esc, traces_from: votes, settings: {window: [1, 2]}}
  - {name: a&b_c|, method: cbs, settings: {generators: best}, seeds: 0}
"""


@pytest.fixture
def grid(server):
    """In a folder of its own, with its data beside it."""
    Path("study").mkdir()
    Path("study/short.txt").write_text("Question: {question}\nAnswer:")
    Path("study/sums.csv").write_text("question,answer\n" + "".join(f"Q{n}?,1\n" for n in range(9)))
    a, b = (f'"{model.removeprefix("--model=")}"' for model in server.models)
    Path("study/grid.yaml").write_text(GRID.replace("MODEL_A", a).replace("MODEL_B", b))
    return Path("study/grid.yaml")


def test_an_experiment_runs_in_waves_and_then_only_what_is_missing(cobeam, grid, server):
    cells = {cell["arm"]: cell for cell in cobeam.rows("run", grid)}
    runs = {run["run"]: run for run in cobeam.rows("runs")}
    assert runs.keys() == {row["run"] for row in cobeam.rows("run", grid, "--dry-run")}
    assert len(runs) == 9
    greedy = [run for run in runs.values() if run["method"] == "greedy"]
    assert greedy[0]["accuracy"] != greedy[1]["accuracy"]
    best = max(greedy, key=lambda run: run["accuracy"])["models"]
    assert cells["votes"]["models"] == best
    assert cobeam.sql("SELECT DISTINCT model FROM v_quotas") == [{"model": best}]
    replays = cobeam.sql("SELECT run, traces_from FROM v_runs WHERE traces_from IS NOT NULL")
    assert {row["run"][-5:] == row["traces_from"][-5:] for row in replays} == {True}

    seeds = [runs[f"grid/sums/esc/window=1/seed{seed}"]["accuracy"] for seed in (0, 1)]
    cell = cells["esc window=1"]
    assert (cell["mean"], cell["sd"]) == pytest.approx((fmean(seeds), stdev(seeds)))
    figure = f"{100 * cell['mean']:.1f} ± {100 * cell['sd']:.1f}"
    markdown = cobeam("results", "grid", "--format=markdown").stdout
    assert f"| esc window=1 | {figure} |" in markdown
    assert r"| a\&b\_c\| |" in markdown
    latex = cobeam("results", grid, "--format=latex").stdout
    assert "esc window=1 & " + figure.replace("±", r"$\pm$") in latex
    assert r"a\&b\_c\textbar{} &" in latex

    server.requests.clear()
    grid.write_text(grid.read_text().replace("[1, 2]", "[2, 3]"))
    assert [cell["arm"] for cell in cobeam.rows("run", grid)][3:5] == [
        "esc window=2",
        "esc window=3",
    ]
    assert len(cobeam.rows("runs")) == 11
    assert not server.completions()
    grid.write_text(grid.read_text().replace("traces: 3", "traces: 4"))
    assert "line 8: run 'grid/sums/votes/seed0' exists and differs" in cobeam.error("run", grid)


def test_an_experiment_runs_an_arm_at_a_time_with_what_it_needs(cobeam, grid):
    cobeam("run", grid, "--only=esc/window=2/seed1")
    names = [run["run"].removeprefix("grid/sums/") for run in cobeam.rows("runs")]
    assert [name[:6] for name in names[:2]] == ["greedy"] * 2
    assert names[2:] == ["votes/seed1", "esc/window=2/seed1"]
    cells = cobeam.rows("run", grid, "--only=sums/votes", "--only=greedy")
    assert [cell["seeds"] for cell in cells] == [1, 1, 2, 1]
    assert "no run has 'vote' in its name" in cobeam.error("run", grid, "--only=vote")
    assert "--only is for an experiment" in cobeam.error("run", "study/sums.csv", "--only=votes")


def test_submit_enqueues_what_is_ready(cobeam, grid):
    result = cobeam("submit", grid, "--name=later", "--limit=2")
    assert "7 more runs will need the results" in result.stderr
    assert [(run["run"][:17], run["problems"]) for run in cobeam.rows("runs")] == [
        ("later/sums/greedy", 2)
    ] * 2
    assert "not complete" in cobeam("results", "later").stderr


def test_a_fault_in_a_later_wave_is_found_before_anything_is_stored(cobeam, grid):
    grid.write_text(
        grid.read_text() + "  - {method: moa, settings: {aggregator: ./gone}, models: best}"
    )
    assert "line 11: unknown model './gone'" in (said := cobeam("run", grid, expect=2).stderr)
    assert said.count("a step ends where") == 1
    assert cobeam.rows("runs") == []


def test_no_run_generates_more_than_its_ceiling(cobeam, grid):
    tight = "max_tokens: 12, max_steps: 2, max_step_tokens: 5, traces: 3"
    arms = "".join(f"  - method: {name}\n" for name in ("moa", "sweetspan", "panel", "prune"))
    grid.write_text(grid.read_text().replace("traces: 3", tight).replace("[0, 1]", "0") + arms)
    ceilings = {row["run"]: row["most_tokens"] for row in cobeam.rows("run", grid, "--dry-run")}
    cobeam("run", grid, "--limit=1")
    used = {row["run"]: row["generated_tokens"] for row in cobeam.sql("SELECT * FROM v_results")}
    assert all(0 < used[run] <= most for run, most in ceilings.items())
    assert used["grid/sums/moa/seed0"] == ceilings["grid/sums/moa/seed0"] == 60


@pytest.mark.parametrize("path", sorted(CHECKOUT.glob("experiments/**/*.yaml")), ids=str)
def test_a_shipped_experiment_passes_a_dry_run_that_touches_nothing(cobeam, path):
    runs = cobeam.rows("run", path, "--dry-run")
    assert len(runs) > 2
    assert all(run["most_tokens"] > 0 for run in runs)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("    setings: {}", "line 5: unknown key 'setings'; did you mean 'settings'?"),
        ("    settings:\n      beam_widht: 2", "line 6: unknown cbs setting 'beam_widht'; did you"),
        ("    settings: {beam_width: 3}", "line 4: beam_width (3) must divide"),
        ("    settings: {generators: best}", "line 4: `best` needs an arm above"),
        ("    datasets: gsm9k", "line 5: unknown dataset 'gsm9k'; did you mean 'gsm8k'?"),
        ("    seeds: [1, x]", "line 5: seeds: Input should be a valid integer"),
        ("    method: moa", "line 5: the key 'method' is given twice"),
        ("  - method: cbs-prm", "line 5: cbs-prm needs the setting reward_model"),
        ("  - method: cbz", "line 5: unknown method 'cbz'"),
        ("  - method: cbs", "line 5: run e/gsm8k/cbs/seed0 is there twice"),
        ("  - name: x", "line 5: add the key 'method'"),
        ("  - {method: esc, traces_from: cbs}", "line 5: `traces_from` must name an arm that"),
        ("settings: {trace: 2}", "line 5: unknown setting 'trace'"),
        ("\tlimit: 1", "line 5: not valid YAML"),
        ("x: &x [*x]", "over 20 levels"),
    ],
)
def test_a_fault_in_the_file_is_named_with_its_line(cobeam, line, cause):
    Path("e.yaml").write_text(f"datasets: gsm8k\nmodels: [a, b]\narms:\n  - method: cbs\n{line}\n")
    assert cause in cobeam.error("run", "e.yaml", "--dry-run")


def test_a_file_saved_on_windows_reads_the_same(cobeam):
    text = (CHECKOUT / "experiments" / "cbs-table3.yaml").read_text()
    Path("cbs-table3.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    clean = cobeam.rows("run", CHECKOUT / "experiments" / "cbs-table3.yaml", "--dry-run")
    assert cobeam.rows("run", "cbs-table3.yaml", "--dry-run") == clean
