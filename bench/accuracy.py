#!/usr/bin/env python3
"""Compares the model's bus bandwidth with published nccl-tests runs on healthy H100 and H200 clusters.

Prints the errors beside their targets, and exits 1 if one is missed.
"""

import argparse
import csv
import json
import math
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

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


def measured_gbs(setup: Setup, row: dict[str, str]) -> float:
    """From the time where there is one, since the printed bandwidth of a small size rounds to nothing."""
    if not row["time_us"]:
        return float(row["busbw_gbs"])
    ranks = setup.nodes * setup.gpus_per_node
    passes = 2 if setup.collective == "all_reduce" else 1
    factor = 1.0 if setup.collective in ("broadcast", "reduce", "sendrecv") else passes * (ranks - 1) / ranks
    return int(row["bytes"]) * factor / float(row["time_us"]) / 1e3


def read_measurements(path: Path) -> dict[Setup, dict[int, float]]:
    sweeps: dict[Setup, dict[int, float]] = {}
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in csv.DictReader(file):
            if row["dataset"].startswith("ok-") and row["gpu"] in ("H100", "H200"):
                algorithm = "ring" if row["offload"] == "none" else "auto"
                setup = Setup(
                    row["dataset"], row["collective"], int(row["nodes"]), int(row["gpus_per_node"]), algorithm
                )
                sweeps.setdefault(setup, {})[int(row["bytes"])] = measured_gbs(setup, row)
    return sweeps


def model(program: Path, setup: Setup, sizes: Iterable[int]) -> dict[int, float]:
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
    with tempfile.NamedTemporaryFile("w", suffix=".json") as scenario:
        json.dump({"fabric": {"preset": "superpod", "nodes": setup.nodes}, "jobs": jobs}, scenario)
        scenario.flush()
        output = subprocess.check_output([str(program), "run", scenario.name, "--format", "json"])
    rows = [job["rows"][0] for job in json.loads(output)["jobs"].values()]
    return {row["size_bytes"]: row["busbw_gbs"] for row in rows}


def compare(program: Path, folder: Path) -> list[Comparison]:
    return [
        Comparison(setup, size, measured[size], modelled)
        for setup, measured in read_measurements(folder / "nccl.csv").items()
        for size, modelled in model(program, setup, measured).items()
    ]


def p90(values: list[float]) -> float:
    return sorted(values)[math.ceil(0.9 * len(values)) - 1]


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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built railyard")
    parser.add_argument("folder", type=Path, help="the folder that holds nccl.csv")
    parser.add_argument("--rows", action="store_true", help="print every measurement too")
    arguments = parser.parse_args()
    try:
        comparisons = compare(arguments.program.resolve(), arguments.folder)
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"accuracy: {error}", file=sys.stderr)
        return 2
    if arguments.rows:
        print_rows(comparisons)
    return 0 if print_summary(comparisons) else 1


if __name__ == "__main__":
    sys.exit(main())
