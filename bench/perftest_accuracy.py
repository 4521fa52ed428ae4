#!/usr/bin/env python3
"""Replays published perftest measurements in the model, and prints how far off it is.

Exits 1 when the queue-depth rows miss their target.
"""

import argparse
import statistics
import sys
from dataclasses import dataclass

from harness import Row, accuracy_parser, run_comparison, run_jobs

DEPTH_DATASET = "unclear-2409-depth"
DEPTH_TARGET = 0.15
KINDS = {"ib_write_bw": "write", "ib_read_bw": "read", "cpu_end_to_end_latency": "send"}
# Enough messages for the first one's latency to vanish in the average, few enough for the packet engine.
MOST_MESSAGES = 5000
FEWEST_MESSAGES = 64
USUAL_BYTES = 64 << 20


@dataclass(frozen=True)
class Setup:
    """What a dataset's report says, or plainly implies, beyond its rows."""

    link_gbps: int
    pcie: str | None = None
    across_leaves: bool = False


# The other datasets have a fault or a limit whose cause is unknown, or no fabric at all.
SETUPS = {
    DEPTH_DATASET: Setup(400),
    "unclear-2409-first": Setup(400),
    "unclear-2409-sizes": Setup(400),
    "ok-azure-aks": Setup(200),
    "ok-gke-host": Setup(400),
    "ok-gpuop-mtu1024": Setup(100),
    "ok-oci": Setup(100),
    "limited-gb10-direct": Setup(200, pcie="Gen5 x4"),
    "limited-gb10-switch": Setup(200, pcie="Gen5 x4"),
    "ok-dsv3-same-leaf": Setup(400),
    "ok-dsv3-cross-leaf": Setup(400, across_leaves=True),
}


def scenario_for(row: Row) -> dict[str, object]:
    setup = SETUPS[row["dataset"]]
    size = int(row["bytes"])
    fabric: dict[str, object] = {
        "preset": "fat-tree",
        "radix": 4,
        "link": f"{setup.link_gbps}Gb/s",
        "link_layer": row["link"],
    }
    job: dict[str, object] = {
        "name": "test",
        "kind": KINDS[row["test"]],
        "from": "node0001",
        "to": "node0003" if setup.across_leaves else "node0002",
        "size": size,
    }
    if setup.pcie:
        fabric["pcie"] = setup.pcie
    if row["unit"] != "us":
        job["count"] = max(FEWEST_MESSAGES, min(MOST_MESSAGES, USUAL_BYTES // size))
    for key, column in (("mtu", "mtu"), ("qps", "qps"), ("depth", "tx_depth")):
        if row[column]:
            job[key] = int(row[column])
    return {"fabric": fabric, "jobs": [job]}


def replay(arguments: argparse.Namespace, rows: list[Row]) -> dict[str, list[float]]:
    """Prints each queue-depth row, or every row, and returns every dataset's absolute errors."""
    errors: dict[str, list[float]] = {}
    print(f"{'Bytes':>9} {'QPs':>4} {'Depth':>8} {'Measured':>9} {'Modelled':>9} {'Error':>7}")
    for row in rows:
        result = run_jobs(arguments.program, scenario_for(row), "--engine", arguments.engine)["test"]
        value, measured = float(result["time_us" if row["unit"] == "us" else "gbps"]), float(row["value"])
        error = value / measured - 1
        errors.setdefault(row["dataset"], []).append(abs(error))
        if row["dataset"] == DEPTH_DATASET or arguments.rows:
            print(f"{row['bytes']:>9} {row['qps']:>4} {row['tx_depth'] or 'default':>8} "
                  f"{measured:9.1f} {value:9.1f} {error:+7.1%}")
    return errors


def compare(arguments: argparse.Namespace, rows: list[Row]) -> bool:
    datasets = [DEPTH_DATASET] if arguments.depth_only else list(SETUPS)
    errors = replay(arguments, [row for row in rows if row["dataset"] in datasets and row["test"] in KINDS])

    print(f"\n{'Dataset':<22} {'Rows':>4} {'Median':>7} {'Worst':>7}")
    for dataset, sizes in errors.items():
        print(f"{dataset:<22} {len(sizes):4} {statistics.median(sizes):7.1%} {max(sizes):7.1%}")
    median = statistics.median(errors.get(DEPTH_DATASET, []))
    met = median <= DEPTH_TARGET
    print(f"\nQueue depth: {median:.1%} in the median; target {DEPTH_TARGET:.0%}: {'met' if met else 'MISSED'}")
    return met


def main() -> int:
    parser = accuracy_parser(__doc__, "perftest.csv")
    parser.add_argument("--engine", default="flow")
    parser.add_argument("--depth-only", action="store_true", help="replay only the queue-depth rows")
    return run_comparison(parser, compare)


if __name__ == "__main__":
    sys.exit(main())
