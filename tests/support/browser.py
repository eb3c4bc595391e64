"""A real browser, on whose pages nothing may cause an error or a request to anywhere else."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import find_binary

WIDTHS = (900, 1280, 1920)

expect.set_options(timeout=30_000)  # On a busy machine, charts take more than the usual 5 s.

# Lists each line that touches a card between its ends, or that does not join a step and its parent.
_STRAY_LINES = """() => [...document.querySelectorAll(".tree")].flatMap((tree) => {
  const origin = tree.getBoundingClientRect();
  const cards = [...tree.querySelectorAll(".step")].filter((card) => card.checkVisibility());
  const boxes = cards.map((card) => card.getBoundingClientRect());
  const at = ({ x, y }, margin) => cards.filter((_, n) =>
    boxes[n].left + margin < x + origin.left && x + origin.left < boxes[n].right - margin &&
    boxes[n].top + margin < y + origin.top && y + origin.top < boxes[n].bottom - margin);
  return [...tree.querySelectorAll("path")].filter((path) => {
    const length = path.getTotalLength();
    const labelAt = (n) => at(path.getPointAtLength(n), -1)[0]?.querySelector(".about");
    const [parent, child] = [0, length].map(labelAt);
    const points = Array.from({ length: length / 2 }, (_, n) => path.getPointAtLength(2 * n));
    return points.some((point) => at(point, 0.5).length) ||
      !child?.textContent.includes(`after ${parent?.firstChild.textContent} `);
  }).map((path) => path.getAttribute("d"));
})"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_binary("chromium", "chromium"))


@contextmanager
def browsing(browser, url, width=1280):
    own, requests, errors = url.partition("?")[0].partition("#")[0], [], []
    with browser.new_page(viewport={"width": width, "height": 900}) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(url)
        yield page
    faults = [*(each for each in requests if not each.startswith(own)), *errors]
    assert not faults, faults


def stray_lines(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return page.evaluate(_STRAY_LINES)
