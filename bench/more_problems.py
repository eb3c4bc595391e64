"""Time a small CBS search on some problems, and on ten times as many.

python -m bench.more_problems GSM8K_TEST.jsonl
"""

from bench.commands import measure, rows, scratch_folder
from bench.gsm8k import parser_for, run_command

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SEARCH = {"beam_width": 2, "candidates_per_round": 4, "max_steps": 2}


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--problems", type=int, default=16)
    args = parser.parse_args()
    for problems in (args.problems, 10 * args.problems):
        with scratch_folder():
            usage = measure(*run_command(args, "run", problems, "cbs", [MODEL], **SEARCH))
            (result,) = rows("results", "run")
        each = f"{result['seconds'] / problems:.2f} s a problem in the engine"
        print(f"{problems} problems: {usage}; {each}")


if __name__ == "__main__":
    main()
