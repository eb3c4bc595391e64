"""Texts that repeat the pieces which extraction looks for, as a model in a loop does."""

from random import Random

FRAGMENTS = [
    *"{}$\\ .,:-^\n10=/()[]AB*#'\"<>²√½万。\ud800",
    *("000", " 000", ",00", ".000", "1e9", "10^", " x ", "one ", "million ", " or ", " and "),
    *("not ", "between ", " to ", "Step 1", "1. ", "A. ", "A, ", "(A)", " is correct", "unknown"),
    *("answer is ", "Answer:", "答案是", "Antwort ist ", "####", "Q:", "\n\nQ:", '"answer": '),
    *(r"\boxed{", r"\boxed{1}", r"\frac", r"\text{", r"\text{m}", r"\(", r"\[", r"\mid", r"\\"),
    *(r"\begin{pmatrix}", r"\end{pmatrix}", "<answer>", "</answer>", "<think>", "</think>"),
    *("<|", "|>", "<|end|>", "<|channel|>", "analysis", "assistantfinal", "<|begin_of_box|>"),
]


def looping_text(seed, length):
    """Make a short opening, a short loop that fills the length, and a short end."""
    random = Random(seed)
    opening, loop, end = ("".join(random.choices(FRAGMENTS, k=random.randint(1, 3))) for _ in "abc")
    return opening + loop * (length // len(loop)) + end
