#!/usr/bin/env python3
"""Replays published training runs as `llm` jobs, and compares the times of a step.

Prints the errors beside their targets, and exits 1 if one is missed.
"""

import argparse
import json
import statistics
import sys
import tempfile
from dataclasses import dataclass

from harness import Row, accuracy_parser, p90, run_comparison, run_jobs

MEDIAN_TARGET: float = 0.05
P90_TARGET: float = 0.12
SHAPE_KEYS: tuple[str, ...] = ("layers", "hidden", "heads", "kv_heads", "ffn", "gated", "vocab")

# The keys of a hardware file's `gpu.compute`, with their shares.
Shares = dict[str, float]


@dataclass(frozen=True)
class Cluster:
    preset: str
    gpus_per_node: int
    fitted: tuple[str, ...]


CLUSTERS: dict[str, Cluster] = {
    "h100": Cluster("superpod", 8, ("bf16_efficiency", "fp8_efficiency", "tp_overlap")),
    "gb200": Cluster("gb200-nvl72", 4, ("bf16_efficiency", "fp8_efficiency")),
}
FIRST_GUESS: float = 0.6
FIT_STEP: float = 0.05
FIT_SWEEPS: int = 2000


def error_of(program: str, run: Row, shares: Shares) -> float:
    """The modelled step over the published one, less one, with `shares` in place of the shipped ones."""
    cluster = CLUSTERS[run["hardware"]]
    job = {
        "kind": "llm",
        "model": {key: run[key] for key in SHAPE_KEYS},
        "parallel": {key: run[key] for key in ("tp", "pp", "cp", "vp")},
        **{key: run[key] for key in ("sequence", "global_batch", "micro_batch", "precision")},
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json") as hardware:
        compute = {key: round(share, 4) for key, share in shares.items()}
        json.dump({"base": run["hardware"], "gpu": {"compute": compute}}, hardware)
        hardware.flush()
        nodes = int(run["gpus"]) // cluster.gpus_per_node
        fabric = {"preset": cluster.preset, "nodes": nodes, "hardware": hardware.name}
        results = run_jobs(program, {"fabric": fabric, "jobs": [job]})
    return float(results["llm"]["step_us"]) / 1e6 / float(run["step_s"]) - 1


def straightened(key: str, share: float) -> float:
    """A step's time is linear in the overlap, and in the inverse of an efficiency. This is its own inverse."""
    return 1 / share if key.endswith("_efficiency") else share


@dataclass(frozen=True)
class Sensitivity:
    """A run's error at some shares, and its slope along each of them, straightened."""

    run: Row
    error: float
    slopes: Shares


def sensitivities(program: str, runs: list[Row], shares: Shares) -> list[Sensitivity]:
    """Runs that differ only in their number of replicas take the slopes of the first of them."""
    slopes: dict[tuple[str, ...], Shares] = {}
    rows: list[Sensitivity] = []
    for run in runs:
        error = error_of(program, run, shares)
        replica = tuple(value for key, value in run.items() if key not in ("gpus", "global_batch", "step_s"))
        if replica not in slopes:
            slopes[replica] = {
                key: (error_of(program, run, shares | {key: share - FIT_STEP}) - error)
                / (straightened(key, share - FIT_STEP) - straightened(key, share))
                for key, share in shares.items()
            }
        rows.append(Sensitivity(run, error, slopes[replica]))
    return rows


def least_squares(rows: list[Sensitivity], shares: Shares) -> Shares:
    """Moves one share at a time to where the errors' squares are least."""
    errors = [row.error for row in rows]
    place = {key: straightened(key, share) for key, share in shares.items()}
    for key in list(shares) * FIT_SWEEPS:
        slopes = [row.slopes[key] for row in rows]
        move = -statistics.linear_regression(slopes, errors, proportional=True).slope
        errors = [error + move * slope for error, slope in zip(errors, slopes)]
        place[key] += move
    return {key: min(straightened(key, value), 1.0) for key, value in place.items()}


def describe(shares: Shares) -> str:
    return ", ".join(f"{key} {share:.1%}" for key, share in shares.items())


def print_errors(label: str, errors: list[float], note: str = "") -> None:
    sizes = [abs(error) for error in errors]
    figures = f"{statistics.median(sizes):>8.1%}{p90(sizes):>8.1%}{statistics.mean(errors):>+8.1%}"
    print(f"{label:<36}{len(errors):>5}{figures}  {note}".rstrip())


def print_heading(title: str) -> None:
    print(f"{title:<36}{'ROWS':>5}{'MEDIAN':>8}{'P90':>8}{'BIAS':>8}")


def print_fit(program: str, runs: list[Row]) -> None:
    """Hardware with one model has nothing left to fit on, and borrows the fit of the hardware before it."""
    borrowed: dict[str, Shares] = {}
    everything: list[float] = []
    print_heading("Left out of the fit")
    for hardware, cluster in CLUSTERS.items():
        own = [run for run in runs if run["hardware"] == hardware]
        guess = dict.fromkeys(cluster.fitted, FIRST_GUESS)
        rows = sensitivities(program, own, guess)
        for model in dict.fromkeys(run["model"] for run in own):
            others = [row for row in rows if row.run["model"] != model]
            shares = least_squares(others, guess) if others else borrowed.get(model, guess)
            borrowed[model] = shares
            errors = [error_of(program, run, shares) for run in own if run["model"] == model]
            print_errors(f"{model} on {hardware}", errors, describe(shares))
            everything += errors
        if rows:
            print(f"Fitted to every run on {hardware}: {describe(least_squares(rows, guess))}")
    print_errors("All", everything)


def print_accuracy(program: str, runs: list[Row], each_row: bool) -> bool:
    """Returns whether both targets are met."""
    groups: dict[str, list[float]] = {}
    for run in runs:
        error = error_of(program, run, {})
        groups.setdefault(f"{run['model']} on {run['hardware']}", []).append(error)
        if each_row:
            keys = ("model", "hardware", "precision", "gpus", "layers", "pp", "step_s")
            print(*(f"{run[key]:>6}" for key in keys), f"{error:>+7.1%}", run["source"])
    print_heading("Training step")
    for label, errors in groups.items():
        print_errors(label, errors)
    everything = [error for errors in groups.values() for error in errors]
    sizes = [abs(error) for error in everything]
    met = statistics.median(sizes) <= MEDIAN_TARGET and p90(sizes) <= P90_TARGET
    print_errors("All", everything, f"targets {MEDIAN_TARGET:.0%} and {P90_TARGET:.0%}: {'met' if met else 'MISSED'}")
    return met


def compare(arguments: argparse.Namespace, runs: list[Row]) -> bool:
    met = print_accuracy(arguments.program, runs, arguments.rows)
    if arguments.fit:
        print()
        print_fit(arguments.program, runs)
    return met


def main() -> int:
    parser = accuracy_parser(__doc__, "training.csv")
    parser.add_argument("--fit", action="store_true", help="fit the efficiencies, also without each model in turn")
    return run_comparison(parser, compare)


if __name__ == "__main__":
    sys.exit(main())
