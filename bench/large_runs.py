"""Time `status`, `results` and `view` on 1,000,000 candidates, and a report of 1,319 trails."""

import asyncio
import subprocess
import time
from contextlib import closing
from itertools import cycle
from pathlib import Path
from random import Random

from bench.commands import measure, scratch_folder
from cobeam.reasoning.methods import cbs
from cobeam.reasoning.models import Completion, Likelihood
from cobeam.reasoning.task import Task
from cobeam.storage.database import Database
from tests.support import servers, stored
from tests.support.browser import chromium
from tests.support.scripted import PROMPT

QUESTION = "A bakery sells 70 of its 108 rolls before noon and 25 after noon. " * 4
SETTINGS = cbs.CbsSettings(max_steps=6)
CANDIDATES = SETTINGS.max_steps * SETTINGS.candidates_per_round


class Rambler:
    """No two of its steps are alike and none is final, so every round is full."""

    def __init__(self, name):
        self.name = name

    async def generate(self, prefix, samplings):
        words = (Random(each.seed).choices(QUESTION.split(), k=20) for each in samplings)
        return [Completion(f"Step: {' '.join(each)}\nStep", 24, "stop") for each in words]

    async def score(self, prefix, texts):
        return [Likelihood(24, -40 * Random(self.name + text).random()) for text in texts]

    def retain(self, prefixes):
        """It has no cache."""


def fill(url, name, size):
    models, searches = [Rambler(member.name) for member in stored.MEMBERS], []
    for seed in range(50):
        task = Task("p", QUESTION, PROMPT, models, None, seed)
        searches.append((asyncio.run(cbs.solve(task, SETTINGS)), task.trail))
    with closing(Database(url)) as database:
        job_ids = stored.create_run(database, name, size, question=QUESTION)
        for job_id, search in zip(job_ids, cycle(searches)):
            stored.finish(database, stored.claim(database, job_id), "wrong", *search)
        print(f"{name}: {stored.count(database, f'run = {name!r}', 'v_candidates'):,} candidates")


def query(label, url):
    fill(url, "million", -(-1_000_000 // CANDIDATES))
    for command in ("status", "results"):
        print(f"{label}, {command}: {measure(command, 'million', f'--db={url}')}")
    view(label, url)


def view(label, url):
    with servers.process("view", f"--db={url}", stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        with chromium() as browser:
            for what, place, parts in [
                ("the first page", "", ["#status table", "#accuracy table", "#list .problem"]),
                ("its charts", None, [".chart"]),
                *(
                    (f"problem {n} by its address", f"#run=million&problem={n}", [".step"])
                    for n in (0, 5200)
                ),
            ]:
                if place is not None:
                    page, started = browser.new_page(), time.perf_counter()
                    page.goto(address + place)
                for part in parts:
                    page.wait_for_selector(part)
                print(f"{label}, view, {what}: {time.perf_counter() - started:.2f} s")
                if place != "":
                    page.wait_for_selector(".chart")  # So that the next starts on an idle server.
                    page.close()


def report():
    fill("sqlite:///report.db", "full", 1319)
    usage, file = measure("report", "full", "--db=sqlite:///report.db"), Path("report.html")
    print(f"report: {usage}; the file has {file.stat().st_size / 1e6:.0f} MB")
    with chromium() as browser:
        page, started = browser.new_page(offline=True), time.perf_counter()
        page.goto(file.absolute().as_uri())
        page.fill("#search", "1318")
        page.click("#list .problem")
        page.wait_for_selector(".step")
        print(f"opening it, searching and showing a tree: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    with scratch_folder():
        report()
        query("SQLite", "sqlite:///cobeam.db")
        with servers.postgresql_server() as postgresql:
            query("PostgreSQL", f"{postgresql.url}/postgres")
