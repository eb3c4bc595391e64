"""The tutorial's commands run, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *CHECKOUT.glob("docs/*.md")]


def test_the_tutorial_runs_and_prints_what_it_shows(cobeam, server):
    """Its models are scripted here, so their steps and all figures are not compared."""
    page = (CHECKOUT / "docs/first-night.md").read_text().replace("\\\n", "")
    Path("shop.csv").write_text(re.search(r"```csv\n(.*?)```", page, re.S)[1])
    server.says = "Step 1: The final answer is 35."
    models = {"HuggingFaceTB/SmolLM2-360M-Instruct": 0, "ibm-granite/granite-4.0-350m": 1}

    def words(text):
        return re.findall(r"[A-Za-z]+", text)

    commands = re.findall(r"^\$ cobeam (.*)\n((?:[^$`\n].*\n|\n)*)", page, re.M)
    assert len(commands) == page.count("$ cobeam") > 9
    for command, shown in commands:
        for name, number in models.items():
            command = command.replace(
                f"--model {name}", f"{server.models[number]} --set=1.revision=x"
            )
        printed = iter(words(cobeam(*shlex.split(command)).output))
        lines = (line for line in shown.splitlines() if "Step" not in line)
        assert all(word in printed for line in lines for word in words(line)), command


def test_every_link_has_its_page_and_heading():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}

    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)
