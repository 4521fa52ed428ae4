#!/usr/bin/env python3
"""Compares the model's bus bandwidth with published nccl-tests runs on healthy H100 and H200 clusters.

Prints the errors beside their targets, and exits 1 if one is missed.
"""

import argparse
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness import Row, accuracy_parser, p90, run_comparison, run_jobs

LARGE_BYTES: int = 32 << 20
LARGE_MEDIAN_TARGET: float = 0.10
LARGE_P90_TARGET: float = 0.25
SMALL_MEDIAN_TARGET: float = 0.25


@dataclass(frozen=True)
class Setup:
    dataset: str
    collective: str
    nodes: int
    gpus_per_node: int
    algorithm: str

    def __str__(self) -> str:
        return f"{self.dataset} {self.collective} {self.nodes}x{self.gpus_per_node} {self.algorithm}"


@dataclass(frozen=True)
class Comparison:
    setup: Setup
    size_bytes: int
    measured_gbs: float
    modelled_gbs: float

    @property
    def error(self) -> float:
        return self.modelled_gbs / self.measured_gbs - 1


def measured_gbs(setup: Setup, row: Row) -> float:
    """From the time where there is one, since the printed bandwidth of a small size rounds to nothing."""
    if not row["time_us"]:
        return float(row["busbw_gbs"])
    ranks = setup.nodes * setup.gpus_per_node
    passes = 2 if setup.collective == "all_reduce" else 1
    factor = 1.0 if setup.collective in ("broadcast", "reduce", "sendrecv") else passes * (ranks - 1) / ranks
    return int(row["bytes"]) * factor / float(row["time_us"]) / 1e3


def healthy_sweeps(rows: list[Row]) -> dict[Setup, dict[int, float]]:
    sweeps: dict[Setup, dict[int, float]] = {}
    for row in rows:
        if row["dataset"].startswith("ok-") and row["gpu"] in ("H100", "H200"):
            algorithm = "ring" if row["offload"] == "none" else "auto"
            setup = Setup(row["dataset"], row["collective"], int(row["nodes"]), int(row["gpus_per_node"]), algorithm)
            sweeps.setdefault(setup, {})[int(row["bytes"])] = measured_gbs(setup, row)
    return sweeps


def model(program: str, setup: Setup, sizes: Iterable[int]) -> dict[int, float]:
    """Runs a job for each size, one after another."""
    jobs: list[dict[str, object]] = []
    for size in sizes:
        jobs.append(
            {
                "name": f"size-{size}",
                "kind": setup.collective,
                "size": size,
                "gpus_per_node": setup.gpus_per_node,
                "algorithm": setup.algorithm,
                "after": [job["name"] for job in jobs[-1:]],
            }
        )
    results = run_jobs(program, {"fabric": {"preset": "superpod", "nodes": setup.nodes}, "jobs": jobs})
    return {job["rows"][0]["size_bytes"]: job["rows"][0]["busbw_gbs"] for job in results.values()}


def print_summary(comparisons: list[Comparison]) -> bool:
    """Returns whether every target is met."""
    large = [abs(each.error) for each in comparisons if each.size_bytes >= LARGE_BYTES]
    small = [abs(each.error) for each in comparisons if each.size_bytes < LARGE_BYTES]
    lines: list[tuple[str, list[float], Callable[[list[float]], float], float]] = [
        ("from 32 MiB, median", large, statistics.median, LARGE_MEDIAN_TARGET),
        ("from 32 MiB, 90th percentile", large, p90, LARGE_P90_TARGET),
        ("below 32 MiB, median", small, statistics.median, SMALL_MEDIAN_TARGET),
    ]
    met = bool(comparisons)
    print(f"{'NCCL bus bandwidth':<32}{'ROWS':>6}{'ERROR':>8}{'TARGET':>8}")
    for label, errors, statistic, target in lines:
        if errors:
            error = statistic(errors)
            met &= error <= target
            print(f"{label:<32}{len(errors):>6}{error:>8.1%}{target:>8.0%}{'' if error <= target else '  MISSED'}")
    return met


def print_rows(comparisons: list[Comparison]) -> None:
    print(f"{'RUN':<52}{'BYTES':>12}{'MEASURED':>10}{'MODELLED':>10}{'ERROR':>8}")
    for each in comparisons:
        print(
            f"{each.setup!s:<52}{each.size_bytes:>12}{each.measured_gbs:>10.4g}{each.modelled_gbs:>10.4g}"
            f"{each.error:>+8.0%}"
        )
    print()


def compare(arguments: argparse.Namespace, rows: list[Row]) -> bool:
    comparisons = [
        Comparison(setup, size, measured[size], modelled)
        for setup, measured in healthy_sweeps(rows).items()
        for size, modelled in model(arguments.program, setup, measured).items()
    ]
    if arguments.rows:
        print_rows(comparisons)
    return print_summary(comparisons)


if __name__ == "__main__":
    sys.exit(run_comparison(accuracy_parser(__doc__, "nccl.csv"), compare))
