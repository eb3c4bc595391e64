import pytest

from cobeam.reasoning.models import Completion
from cobeam.reasoning.steps import cut_solution, cut_step


@pytest.mark.parametrize(
    ("sample", "ending", "text", "finished"),
    [
        ("Step 1: One. Two.\nStep", "stop", "Step 1: One. Two.\n", False),
        ("Step 1: $$\nx = 2\n$$\n\nStep", "stop", "Step 1: $$\nx = 2\n$$\n\n", False),
        ("Step 2: As in Step 1: add.\nStep", "stop", "Step 2: As in Step 1: add.\n", False),
        ("Step 1: Add. Step 2: Halve.\nStep", "stop", "Step 1: Add.\n", False),
        ("Step 1: So it is 4.", "eos", "Step 1: So it is 4.", True),
        ("Step 1: So it is 4.\n\nQuestion:", "stop", "Step 1: So it is 4.", True),
        ("Step 1: The final answer is 4.\nStep", "stop", "Step 1: The final answer is 4.", True),
        ("The final answer is 4.\nAnd now", "length", "The final answer is 4.", True),
        ("The final answer is:\n\n4\nAnd now", "length", "The final answer is:\n\n4", True),
        ("The final answer is 4", "length", "The final answer is 4", False),
        ("Question: What else?", "length", "", True),
    ],
)
def test_a_step_ends_at_the_next_marker_or_with_the_solution(sample, ending, text, finished):
    step = cut_step(Completion(sample, 1, ending), "Question:", before="")
    assert (step.text, step.finished) == (text, finished)


def test_a_whole_solution_keeps_its_steps_and_loses_the_invented_question():
    solution = cut_solution(Completion("Step 1: A.\nStep 2: It is 7.\nQ:", 1, "stop"), "Q:")
    assert (solution.text, solution.finished) == ("Step 1: A.\nStep 2: It is 7.", True)
