"""A database as a night's runs on scripted models leave it."""

import json
from pathlib import Path

HOSTILE = (
    '=cmd() [red]x \x1b[2J </script><script>document.title="owned"</script>'
    r'<img src="http://127.0.0.1:9/x"> $\href{javascript:1}{y}\text{&lt;script&gt;<script>}$'
)
QUESTIONS = [HOSTILE, r"Is $\frac{1}{2}$ of $4 and $6 enough?", *(f"Q{n}?" for n in range(6))]


def run_everything(cobeam, server):
    Path("p.txt").write_text("Question: {question}\nAnswer:")
    rows = (json.dumps({"question": question, "answer": 1}) for question in QUESTIONS)
    Path("p.jsonl").write_text("\n".join(rows))
    a, b = server.models
    search = ["--method=cbs", a, b, "--set=beam_width=2", "--set=candidates_per_round=8"]
    pruning = ["--method=prune", a, "--set=traces=6", "--set=pause_tokens=17"]
    server.steps = 3
    for name, arguments in {
        "a": ["--method=greedy", a],
        "b": ["--method=greedy", b],
        "first": search,
        "fixed": [*search, "--set=fixed_quotas=true"],
        "votes": ["--method=self-consistency", a, "--set=traces=6"],
        "pruned": [*pruning, f"--set=judge={b.removeprefix('--model=')}", "--set=bands=16"],
    }.items():
        cobeam("run", "p.jsonl", *arguments, f"--name={name}", "--set=prompt=p.txt")
    cobeam("run", "--traces-from=votes", "--method=prune", "--set=judge=oracle", "--name=oracle")
