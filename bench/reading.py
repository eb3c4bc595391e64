"""Time and memory of reading a dataset, at 100,000 and 1,000,000 rows."""

import pandas

from bench.commands import measure, scratch_folder


def problems(count):
    questions = [f"A shop has {n} pens and sells 3. How many are left?" for n in range(count)]
    return pandas.DataFrame({"question": questions, "answer": range(-3, count - 3)})


def main():
    for count in (100_000, 1_000_000):
        table = problems(count)
        table.to_json("p.jsonl", orient="records", lines=True)
        table.to_csv("p.csv", index=False)
        table.to_parquet("p.parquet")
        for file in ("p.jsonl", "p.csv", "p.parquet"):
            print(f"{file}, {count:,} rows: {measure('datasets', 'preview', file)}")


if __name__ == "__main__":
    with scratch_folder():
        main()
