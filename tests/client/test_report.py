"""The report, in a real browser."""

from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

import pytest
from playwright.sync_api import expect, sync_playwright

from cobeam.report.mathematics import with_mathematics
from tests.support.morning import HOSTILE
from tests.support.servers import find_binary

RUNS = ("first", "fixed", "a", "b", "votes", "pruned", "oracle")


@pytest.fixture
def page(cobeam, night, monkeypatch):
    monkeypatch.setenv("COBEAM_DB", f"sqlite:///{night}")
    cobeam("report", *RUNS, "-o", "r.html")
    with browsing() as opened:
        yield opened


@contextmanager
def browsing():
    """Whatever a test does on the page must cause no request and no error."""
    url, requests, errors = Path("r.html").absolute().as_uri(), [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_binary("chromium", "chromium"))
        page = browser.new_page(offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(url)
        yield page
        browser.close()
    assert (requests, errors) == ([url], [])


def open_problem(page, run, words):
    page.select_option("#run", label=run)
    page.fill("#search", words)
    page.click("#list .problem")
    expect(page.locator("#problem h2")).to_contain_text(f"{run}, problem")


def test_filter_open_a_problem_and_expand_a_round(page, cobeam):
    expect(page.locator("#list .problem")).to_have_count(8 * len(RUNS))
    page.select_option("#verdict", "wrong")
    wrong = cobeam.sql("SELECT 1 FROM v_results WHERE verdict = 'wrong'")
    expect(page.locator("#list .problem")).to_have_count(len(wrong))
    page.select_option("#verdict", "")

    open_problem(page, "first", "q3?")
    steps = cobeam.sql("SELECT * FROM v_candidates WHERE run = 'first' AND problem_id = '5'")
    expect(page.locator(".step")).to_have_count(sum(step["kept"] for step in steps))
    winning = sorted((step["round"], step["text"].strip()) for step in steps if step["chosen"])
    expect(page.locator(".step.chosen .text")).to_have_text([text for _, text in winning])
    expect(page.locator(".tree path.chosen")).to_have_count(2)
    last = page.locator(".round").last
    last.locator("summary").click()
    expect(last.locator(".step")).to_have_count(sum(step["round"] == 3 for step in steps))

    open_problem(page, "pruned", "enough")
    expect(page.locator(".cluster .trace")).to_have_count(6)
    page.get_by_text("Trace 1").click()
    expect(page.locator(".trace[open] p")).to_contain_text(" 0 (0.")
    expect(page.locator(".question mfrac")).to_have_count(1)
    expect(page.locator(".question")).to_contain_text("of $4 and $6 enough?")


def test_text_stays_text_and_the_overview_has_the_runs_figures(page, cobeam):
    open_problem(page, "first", "owned")
    expect(page.locator(".question")).to_contain_text(HOSTILE.partition("<img")[0])
    expect(page.locator("#problem script, img, [href^=javascript]")).to_have_count(0)
    assert page.title().startswith("cobeam")

    rows = page.locator("section", has_text="Wilson").locator("tr")
    for run, row in zip(RUNS, rows.all()[1:], strict=True):
        expect(row).to_contain_text(f"{cobeam.rows('results', run)[0]['accuracy']:.1%}")
    expect(rows.last).to_contain_text("upper bound")

    right = cobeam.sql("SELECT run, problem_id FROM v_results WHERE verdict = 'correct'")
    shares = {}
    for step in cobeam.sql("SELECT * FROM v_candidates WHERE run = 'fixed' AND kept AND round = 1"):
        problem, runs = step["problem_id"], [name[5] for name in step["authors"].split(",")]
        share = fmean({"run": run, "problem_id": problem} in right for run in runs)
        shares.setdefault(problem, []).append(share)
    figure = page.locator("section", has_text="capable").locator("tr").last.locator(".meter").first
    expect(figure).to_have_text(f"{fmean(map(fmean, shares.values())):.1%}")


@pytest.mark.parametrize(
    "text", ["$5 + $3 = $8", "$5*2=$10", r"$\frac{$", "$" * 3, r"\(" * 9999], ids=len
)
def test_money_and_broken_formulas_stay_as_they_are(text):
    assert with_mathematics(text) == text
