"""Do one job with Polars: JOB SOURCE TARGET PATTERN."""

import sys

import polars as pl


def plan(job: str, source: str, pattern: str) -> pl.LazyFrame:
    if job == "aggregate":
        return pl.scan_csv(source).group_by("store", "colour").agg(pl.len(), pl.col("quantity").sum())
    lines = pl.scan_csv(source, has_header=False, separator="|", quote_char=None, schema={"line": pl.String})
    if job == "wordcount":
        return lines.select(pl.col("line").str.split(" ").explode()).filter(pl.col("line") != "").group_by("line").len()
    if job == "grep":
        return lines.filter(pl.col("line").str.contains(pattern))
    if job == "sort":
        return lines.sort("line")
    raise SystemExit(f"unknown job {job}")


def main() -> None:
    job, source, target, pattern = sys.argv[1:]
    separator: str = {"aggregate": ",", "wordcount": "\t"}.get(job, "|")
    plan(job, source, pattern).sink_csv(target, include_header=False, separator=separator, quote_style="never")


main()
