#!/usr/bin/env python3
"""Compares the model's all-reduce with published runs on H200 and B200 nodes and GB200 racks.

Prints the errors beside their target, and exits 1 if it is missed.
"""

import argparse
import statistics
import sys
from itertools import groupby

from harness import Row, accuracy_parser, run_comparison, run_jobs

MEDIAN_TARGET: float = 0.10
PRESETS: dict[str, str] = {"h100": "superpod", "h200": "superpod", "b200": "superpod-b200", "gb200": "gb200-nvl72"}


def fabric_of(row: Row) -> tuple[str, int]:
    return row["hardware"], int(row["gpus"]) // int(row["gpus_per_node"])


def model(program: str, hardware: str, nodes: int, rows: list[Row]) -> list[float]:
    """The bus bandwidth of each row, run one after another on one fabric."""
    jobs = [
        {
            "name": f"row-{index}",
            "kind": "all_reduce",
            "size": int(row["bytes"]),
            "gpus_per_node": int(row["gpus_per_node"]),
            "algorithm": row["algorithm"],
            "after": [f"row-{index - 1}"] if index else [],
        }
        for index, row in enumerate(rows)
    ]
    scenario = {"fabric": {"preset": PRESETS[hardware], "hardware": hardware, "nodes": nodes}, "jobs": jobs}
    results = run_jobs(program, scenario)
    return [results[f"row-{index}"]["busbw_gbs"] for index in range(len(rows))]


def error_of(row: Row, modelled_gbs: float) -> float:
    return modelled_gbs / float(row["busbw_gbs"]) - 1


def print_rows(pairs: list[tuple[Row, float]]) -> None:
    print(f"{'HARDWARE':<10}{'GPUS':>6}{'BYTES':>13}{'ALGORITHM':>11}{'MEASURED':>10}{'MODELLED':>10}{'ERROR':>8}")
    for row, modelled_gbs in pairs:
        print(
            f"{row['hardware']:<10}{row['gpus']:>6}{row['bytes']:>13}{row['algorithm']:>11}{row['busbw_gbs']:>10}"
            f"{modelled_gbs:>10.1f}{error_of(row, modelled_gbs):>+8.1%}"
        )
    print()


def print_summary(pairs: list[tuple[Row, float]]) -> bool:
    """Returns whether the target is met on every kind of hardware."""
    met = bool(pairs)
    print(f"{'All-reduce by hardware':<24}{'ROWS':>6}{'WORST':>8}{'MEDIAN':>8}{'TARGET':>8}")
    for hardware in [*dict.fromkeys(row["hardware"] for row, _ in pairs), *(["all"] if pairs else [])]:
        errors = [abs(error_of(row, gbs)) for row, gbs in pairs if hardware in ("all", row["hardware"])]
        median = statistics.median(errors)
        met &= median <= MEDIAN_TARGET
        print(
            f"{hardware:<24}{len(errors):>6}{max(errors):>8.1%}{median:>8.1%}{MEDIAN_TARGET:>8.0%}"
            f"{'' if median <= MEDIAN_TARGET else '  MISSED'}"
        )
    return met


def compare(arguments: argparse.Namespace, rows: list[Row]) -> bool:
    groups = [(fabric, list(group)) for fabric, group in groupby(rows, fabric_of)]
    pairs = [pair for fabric, group in groups for pair in zip(group, model(arguments.program, *fabric, group))]
    if arguments.rows:
        print_rows(pairs)
    return print_summary(pairs)


if __name__ == "__main__":
    sys.exit(run_comparison(accuracy_parser(__doc__, "all-reduce-by-hardware.csv"), compare))
