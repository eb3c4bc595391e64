"""LE-MCTS: a tree search over steps, each from a random model, valued by a reward model."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from random import Random

from pydantic import Field

from cobeam.reasoning.method import Method
from cobeam.reasoning.rewards import RewardSettings
from cobeam.reasoning.search.checks import check_chosen_path, check_rewards
from cobeam.reasoning.search.paths import Path, Tree, select
from cobeam.reasoning.search.proposing import propose
from cobeam.reasoning.search.verifiers import by_reward
from cobeam.reasoning.settings import StepSettings
from cobeam.reasoning.task import Outcome, Task
from cobeam.reasoning.trail import Round, Visits


class MctsSettings(RewardSettings, StepSettings):
    iterations: int = Field(
        200, ge=1, le=100_000, description="Descents, each adding a step at most"
    )
    expansions: int = Field(3, ge=1, description="Steps tried after a node before going past it")
    exploration: float = Field(1.0, ge=0, description="Weight of the bonus for rarely seen nodes")

    def most_tokens(self, models: int) -> int:
        return self.iterations * min(self.max_step_tokens, self.max_tokens)


@dataclass(eq=False)
class Node:
    path: Path
    value: float = 0.0
    visits: int = 1
    expansions: int = 0
    children: list["Node"] = field(default_factory=list)


async def solve(task: Task, settings: MctsSettings) -> Outcome:
    tree, root, verify = Tree(task), Node(Path()), by_reward(task, settings)
    for iteration in range(settings.iterations):
        *_, leaf = lineage = list(descend(root, settings))
        if can_expand(leaf, settings):
            leaf.expansions += 1
            model = Random(task.seed("model", iteration)).choice(task.models)
            (branching,) = await propose(task, settings, iteration, [leaf.path], {model.name: 1})
            for sibling in leaf.children:
                branching.proposals.pop(sibling.path.steps[-1].text, None)
            for path in tree.extend(branching, await verify(branching)):
                leaf.children.append(Node(path, path.steps[-1].step_score))
        back_up(lineage)

    nodes = list(descendants(root))
    finished = [node.path for node in nodes if node.path.finished]
    (best,) = select(finished or [n.path for n in nodes if not n.children], 1) or [Path()]
    record(task, nodes, best)
    return tree.conclude(best)


def can_expand(node: Node, settings: MctsSettings) -> bool:
    path = node.path
    has_room = len(path.steps) < settings.max_steps and path.tokens < settings.max_tokens
    return has_room and not path.finished and node.expansions < settings.expansions


def descend(node: Node, settings: MctsSettings) -> Iterator[Node]:
    """Go down by UCT, to a node that can be expanded or has nothing below it."""
    yield node
    while node.children and not can_expand(node, settings):
        seen = math.log(node.visits)
        bounds = [
            c.value + settings.exploration * math.sqrt(seen / c.visits) for c in node.children
        ]
        node = node.children[bounds.index(max(bounds))]
        yield node


def back_up(lineage: Sequence[Node]) -> None:
    """Move each node's value towards its best child's, whichever one was visited."""
    for node in reversed(lineage):
        node.visits += 1
        if node.children:
            best = max(child.value for child in node.children)
            node.value = ((node.visits - 1) * node.value + best) / node.visits


def descendants(root: Node) -> Iterator[Node]:
    waiting = list(root.children)
    while waiting:
        yield (node := waiting.pop())
        waiting += node.children


def record(task: Task, nodes: Sequence[Node], best: Path) -> None:
    """Write the tree to the trail. A step's round is its depth; it is kept if built on."""
    kept = defaultdict(list)
    for node in nodes:
        step = node.path.steps[-1]
        task.trail.append(Visits(step.number, node.visits, node.value))
        if node.children or node.path is best:
            kept[step.round].append(step.number)
    task.trail.extend(Round(depth, tuple(numbers)) for depth, numbers in sorted(kept.items()))


_SUMMARY = "Tree search over steps from random models, by a process reward model"
METHOD = Method(
    "le-mcts",
    _SUMMARY,
    MctsSettings,
    solve,
    ensemble=True,
    verify=(check_rewards, check_chosen_path),
    continues_text=True,
)
