"""The page in a real browser: as a report, and as `cobeam view` serves it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir
from itertools import combinations
from pathlib import Path
from threading import Semaphore

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from cobeam.api import Client
from cobeam.report.mathematics import answer_with_mathematics, preview, with_mathematics
from tests.support.browser import WIDTHS, browsing, chromium, stray_lines
from tests.support.morning import HOSTILE
from tests.support.scripted_server import is_completion, scripted_server, text_of

HALF = r"\frac{\pi}{2}"
RUNS = (
    *("first", "fixed", "a", "b", "votes", "pruned", "oracle"),
    *("wide", "tied", "weighed", "<b>$x$ & </svg><script>"),
)
SIDES = ("left", "right"), ("top", "bottom")
WCAG_AA = {"runOnly": ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]}


@pytest.fixture(scope="module")
def client(night, tmp_path_factory):
    """The night's runs, with a wide search, a tie, a weighted vote and a hostile name."""
    folder = tmp_path_factory.mktemp("report")
    shutil.copy(night, folder)
    with chdir(folder), Client(f"sqlite:///{folder}/cobeam.db") as own, scripted_server() as server:
        server.steps, models = 3, [flag.removeprefix("--model=") for flag in server.models]
        wide = {"beam_width": 8, "candidates_per_round": 64}
        own.wait(own.submit(["Q3?"], method="cbs", models=models, settings=wide, name="wide"))
        traces = [rf"So $\boxed{{{answer}}}$." for answer in (HALF, 3, 3, HALF)]
        line = {"question": r"Halve $ \sqrt{1} $.", "answer": HALF, "traces": traces}
        Path("t.jsonl").write_text(json.dumps(line))
        own.import_traces("t.jsonl", "t")
        own.wait(own.submit(traces_from="t", method="self-consistency", name="tied"))
        own.wait(own.submit(traces_from="votes", method="auto", name="weighed"))
        own.wait(own.submit(traces_from="votes", method="esc", name=RUNS[-1]))
        own.report(*RUNS, output=folder / "r.html")
        own.report_url = (folder / "r.html").as_uri()
        with own.live_view(*RUNS) as own.view_url:
            yield own


@pytest.fixture(scope="module")
def browser(client):
    with chromium() as opened:
        yield opened


@pytest.fixture(params=["report", "view"])
def page(request, client, browser):
    with browsing(browser, getattr(client, f"{request.param}_url")) as opened:
        yield opened


def open_problem(page, run, words):
    page.fill("#search", words)
    page.select_option("#run", label=run)
    expect(page.locator("#list .problem")).to_contain_text([run])
    expect(page.locator("#list .problem")).to_have_count(1)
    page.click("#list .problem")
    expect(page.locator("#problem h2").first).to_contain_text(f"{run}, problem")


def at_each_width(page, *more):
    for width in (*WIDTHS, *more):
        page.set_viewport_size({"width": width, "height": 900})
        yield width


def test_a_tree_has_its_steps_and_no_line_crosses_a_card(page, client):
    open_problem(page, "wide", "q3?")
    steps = client.trail("wide", "candidates")
    expect(page.locator(".step")).to_have_count(len(steps.query("kept")))
    expect(page.locator(".step.chosen .text")).to_have_text([*steps[steps.chosen].text.str.strip()])
    expect(page.locator(".tree path")).to_have_count(len(steps.query("kept and round > 1")))
    page.select_option("article select", "first")
    expect(page.locator(".tree")).to_have_count(2)
    assert [stray_lines(page) for _ in at_each_width(page)] == [[]] * 3
    for summary in page.locator(".dropped summary").all():
        summary.click()
    expect(page.locator(".tree").first.locator(".step")).to_have_count(len(steps))
    assert [stray_lines(page) for _ in at_each_width(page)] == [[]] * 3
    page.evaluate(
        "for (const card of document.querySelectorAll('.step')) card.style.translate = '20px 20px'"
    )
    assert stray_lines(page)  # The check can fail.


def test_the_overview_has_every_run_and_marks_replays(page, client):
    rows = page.locator("section", has_text="Wilson").locator("tr")
    expect(rows).to_have_count(len(RUNS) + 1)
    for run, row in zip(RUNS, rows.all()[1:], strict=True):
        summary = client.summary(run)
        expect(row).to_contain_text(f"{summary['accuracy']:.1%}" if summary["graded"] else run)
        assert (row.locator("td").last.inner_text() == "replay") == summary["replayed"]
    chart = page.locator("section", has_text="Accuracy against cost")
    expect(chart.locator("p")).to_have_text("Not shown, for lack of graded results: wide.")
    labels = chart.locator("svg text")
    assert all(run in "".join(labels.all_text_contents()) for run in RUNS if run != "wide")
    for _ in at_each_width(page):
        boxes = labels.evaluate_all("all => all.map((each) => each.getBoundingClientRect())")
        for a, b in combinations(boxes, 2):
            across, down = (min(a[far], b[far]) - max(a[near], b[near]) for near, far in SIDES)
            assert across < 1 or down < 2


def test_a_problem_and_the_filters_have_an_address(page, browser):
    open_problem(page, "votes", "q2?")
    with browsing(browser, page.url, 900) as other:
        expect(other.locator("#problem h2")).to_contain_text("votes, problem 4")
        expect(other.locator("#problem h2")).to_be_in_viewport()
    page.fill("#search", "")
    page.get_by_text("Q5?").click()
    expect(page.locator("#problem h2")).to_contain_text("problem 7")
    page.fill("#search", "nothing like it")
    page.go_back()
    expect(page.locator("#problem h2")).to_contain_text("problem 4")
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("#list .problem")).to_have_count(8)
    page.evaluate("location.hash = 'run=votes&problem=99'")
    expect(page.locator("#problem h2")).to_have_text("No such problem")


def test_a_problem_can_be_picked_while_the_page_is_loading(client, browser):
    with browsing(browser, client.view_url) as page:
        expect(page.locator(".chart").first).to_be_visible()
        held = {"accuracy": [], "problem": []}
        for path, routes in held.items():
            page.route(f"**/{path}?*", lambda route, _, routes=routes: routes.append(route))
        page.reload()
        expect(page.locator("#status table").first).to_be_visible()
        page.fill("#search", "halve")
        page.click("#list .problem")
        for path, part in (("accuracy", ".chart"), ("problem", "#problem h2")):
            while not held[path]:
                page.wait_for_timeout(20)
            held[path].pop().continue_()
            expect(page.locator(part).first).to_be_visible()
        expect(page.locator("#problem h2")).to_be_focused()


def test_search_finds_words_of_a_question_an_answer_or_an_id(page, client):
    page.select_option("#run", "votes")
    for words, ids in {"ENOUGH is": ["1"], "7": ["7", "0"], "q3 5": ["5"], "enough q3": []}.items():
        page.fill("#search", words)
        expect(page.locator("#list .problem b")).to_have_text(ids)
    page.select_option("#run", "")
    page.fill("#search", "pi}{2} halve")
    expect(page.locator("#list .title")).to_have_text(["0 tied"])
    page.fill("#search", "")
    page.select_option("#verdict", "wrong")
    wrong = client.sql("SELECT 1 FROM v_results WHERE verdict = 'wrong'")
    expect(page.locator("#list .problem")).to_have_count(len(wrong))


def test_a_vote_shows_its_tally_and_a_judge_its_reasons(page):
    open_problem(page, "tied", "halve")
    expect(page.locator(".tally tr")).to_contain_text(
        ["Answer", "wins tie2 of 40, 3", "tie2 of 41, 2"]
    )
    expect(page.locator("#problem")).to_contain_text("A tie goes to")
    expect(page.locator(".answer mfrac")).to_have_count(2)
    expect(page.locator(".preview msqrt")).to_have_count(1)
    assert "\\" not in page.inner_text("#problems")

    open_problem(page, "weighed", "q3?")
    expect(page.locator(".tally")).to_contain_text("0 (0.15)")
    expect(page.locator(".trace").first).to_contain_text("unused number")
    open_problem(page, "pruned", "enough")
    expect(page.locator("#problem")).to_contain_text("Above 0.5, it counts as the same")
    page.get_by_text("Trace 1").click()
    expect(page.locator(".trace[open] li")).to_contain_text("trace 0, of cluster 0: the chance")
    expect(page.locator(".question")).to_contain_text("of $4 and $6 enough?")
    cut_off = """all => all.filter((badge) => badge.getBoundingClientRect().right >
        badge.closest("summary, a, h2, td").getBoundingClientRect().right + 1).length"""
    for _ in at_each_width(page, 920, 1100):
        assert page.locator(".verdict").evaluate_all(cut_off) == 0
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_text_stays_text(page):
    open_problem(page, "first", "owned")
    expect(page.locator(".question")).to_contain_text(HOSTILE.partition("<img")[0])
    expect(page.locator(".chart").first).to_contain_text(RUNS[-1])
    expect(page.locator("main script, img, [href^=javascript]")).to_have_count(0)
    assert page.title().startswith("cobeam")


def test_it_meets_wcag_aa_and_the_tree_is_a_few_keys_away(page):
    expect(page.locator(".chart").first).to_be_visible()
    for key in ("Tab", "Tab", "Enter", *["Tab"] * 3, "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#problem h2")).to_be_focused()
    for key in ("Tab", "Tab"):
        page.keyboard.press(key)
    expect(page.locator(".canvas")).to_be_focused()
    page.locator(".dropped summary").first.click()
    page.select_option("article select", "pruned")
    page.get_by_text("Trace 1").click()
    found = Axe().run(page, options=WCAG_AA)
    assert not found.violations_count, found.generate_report()


def test_a_run_grows_while_it_is_watched(browser, server):
    gate, models = Semaphore(0), [flag.removeprefix("--model=") for flag in server.models]

    def hold(_path, body):
        if is_completion(body) and "Step 1" in text_of(body["prompt"]).rpartition("Answer:")[2]:
            gate.acquire(timeout=30)
        return 400 if is_completion(body) and "Broken?" in text_of(body["prompt"]) else None

    server.before_reply, rows = hold, [{"question": q, "answer": 1} for q in ("Q?", "Broken?")]
    small = {"beam_width": 2, "candidates_per_round": 4}
    with (
        Client() as client,
        client.live_view() as url,
        browsing(browser, url) as page,
        ThreadPoolExecutor() as pool,
    ):
        expect(page.locator("#status")).to_contain_text("no runs yet")
        page.evaluate("PACE.rest = 0; PACE.pollMs = 100")
        client.submit(rows, method="cbs", models=models, settings=small, name="night")
        ending = pool.submit(client.wait, "night")
        try:
            page.get_by_role("link", name="night, 0").click()
            expect(page.locator("#problem")).to_contain_text("So far: round 2")
            for _ in at_each_width(page):
                expect(page.locator(".round")).to_be_visible()
            expect(page.locator("#status")).to_contain_text(models[0])
        finally:
            gate.release(999)
        assert ending.result()["failed"] == 1
        expect(page.locator(".step.chosen")).to_have_count(2)
        assert [stray_lines(page) for _ in at_each_width(page)] == [[]] * 3
        expect(page.locator("#status")).to_contain_text("night: 1 failed with")
        expect(page.locator("#accuracy")).to_contain_text("1 of 2")
        page.uncheck("#status input")
        expect(page.locator("#list .problem, #accuracy section")).to_have_count(0)


@pytest.mark.parametrize(
    "text", ["$5 + $3 = $8", "$5*2=$10", r"$\frac{$", "$" * 3, r"\(" * 9999, "$ 5 or $ 6"], ids=len
)
def test_money_and_broken_formulas_stay_as_they_are(text):
    assert with_mathematics(text) == answer_with_mathematics(text) == text


def test_a_preview_does_not_end_inside_a_formula():
    _, formula, after = preview("word " * 18 + r"$\frac{1234}{5678}$ and more")
    assert (formula[0], after) == ("math", "")
