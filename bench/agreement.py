#!/usr/bin/env python3
"""Runs seeded random mixes of jobs on both engines, and prints how far their job times differ."""

import argparse
import json
import random
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

MEDIAN_TARGET = 0.03
WORST_TARGET = 0.20
WARNED_TARGET = 0.02
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "alltoall", "broadcast", "sendrecv"]

Json = dict[str, Any]


@dataclass
class Difference:
    seed: int
    setting: str
    job: str
    flow_us: float
    packet_us: float
    warned: bool  # the results told the user to try the packet engine

    @property
    def part(self) -> float:
        return abs(self.flow_us - self.packet_us) / self.packet_us


def draw_job(chance: random.Random, nodes: list[str], kinds: list[str]) -> Json:
    kind = chance.choice(kinds)
    size = f"{chance.choice([8, 16, 32, 64])}MiB"
    job: Json = {"kind": kind, "size": size, "start": f"{chance.choice([0, 0, 100, 400])}us"}
    if kind == "incast":
        target, *sources = chance.sample(nodes, chance.randint(3, 9))
        job |= {"kind": "write", "from": sources, "to": target}
    elif kind == "storage":
        target, *initiators = chance.sample(nodes, chance.randint(2, 5))
        job |= {"from": initiators, "to": target, "size": chance.choice(["16KiB", "128KiB", "1MiB"])}
        job |= {"depth": chance.choice([1, 8, 32]), "read_share": chance.choice([0, 0.7, 1]), "count": 64}
    elif kind in ("write", "read", "send"):
        pairs = chance.randint(1, 6)
        ends = chance.sample(nodes, 2 * pairs)
        job |= {"from": ends[:pairs], "to": ends[pairs:], "qps": chance.choice([1, 1, 2, 4])}
    else:
        job["nodes"] = sorted(chance.sample(nodes, chance.choice([4, 8, 16])))
    job["sl"] = chance.choice([0, 0, 0, 1])
    return job


def draw_fault(chance: random.Random, cables: list[str]) -> list[Json]:
    """Before the jobs or among them. A cable that stays down is between switches, so that a way is left."""
    at_us = chance.choice([0, 0, 50, 300])
    event: Json = {"at": f"{at_us}us", "link": chance.choice(cables)}
    kind = chance.choice(["width", "width", "delay", "down", "blink"])
    if kind == "width":
        return [event | {"width": chance.choice(["1x", "2x"])}]
    if kind == "delay":
        return [event | {"delay": f"{chance.choice([2, 10, 50])}us"}]
    if kind == "down" and not event["link"].startswith("node"):
        return [event | {"state": "down"}]
    return [event | {"at": f"{at_us + 20}us", "state": "down"}, event | {"at": f"{at_us + 21}us", "state": "up"}]


def draw_faults(chance: random.Random, fabric: Json, nodes: list[str]) -> list[Json]:
    """At most one fault on each leaf's uplinks, whose numbers follow those of its nodes' ports."""
    per_leaf = fabric.get("nodes_per_su") or fabric["radix"] // 2
    uplinks = max(1, per_leaf // fabric["oversubscription"])
    leaves = [f"leaf{number + 1:03}" for number in range(len(nodes) // per_leaf)] if uplinks > 1 else []
    events: list[Json] = []
    for leaf in chance.sample(leaves or [""] * 3, chance.randint(1, 3)):
        between_switches = [f"{leaf}/{per_leaf + chance.randint(1, uplinks)}"] * 3 if leaf else []
        events += draw_fault(chance, between_switches + [f"{chance.choice(nodes)}/0"])
    return events


def draw_mix(seed: int, kinds: list[str]) -> Json:
    chance = random.Random(seed)
    shape: Json = chance.choice(
        [
            {"preset": "fat-tree", "radix": 4, "nodes": 16},
            {"preset": "fat-tree", "radix": 8, "nodes": 48},
            {"preset": "superpod", "nodes": 32, "rails": 1, "nodes_per_su": 8},
        ]
    )
    fabric = shape | {
        "oversubscription": chance.choice([1, 1, 2] if shape.get("radix") == 4 else [1, 2, 4]),
        "routing": chance.choice(["static", "ecmp", "adaptive"]),
        "congestion_control": chance.choice(["off", "on"]),
        "link_layer": chance.choice(["infiniband", "infiniband", "roce"]),
    }
    nodes = [f"node{number:04}" for number in range(1, shape["nodes"] + 1)]
    jobs = [{"name": f"job{index}"} | draw_job(chance, nodes, kinds) for index in range(chance.randint(2, 5))]
    events = draw_faults(chance, fabric, nodes) if seed % 2 == 0 else []
    return {"version": 1, "seed": seed, "fabric": fabric, "jobs": jobs, "events": events}


def run(program: str, mix: Json, engine: str) -> Json:
    command = [program, "run", "-", "--engine", engine, "--format", "json"]
    done = subprocess.run(command, input=json.dumps(mix), capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1) or not done.stdout:
        sys.exit(f"seed {mix['seed']} failed on the {engine} engine: {done.stderr or done.stdout}")
    results: Json = json.loads(done.stdout)
    return results


def compare(program: str, mix: Json) -> list[Difference]:
    flow, packet = run(program, mix, "flow"), run(program, mix, "packet")
    setting = f"{mix['fabric']['routing']}, {'damaged' if mix['events'] else 'sound'}"
    setting += ", congestion control" if mix["fabric"]["congestion_control"] == "on" else ""
    warned = {entry["job"] for entry in flow["assumptions"] if "packet engine" in entry["text"]}
    return [
        Difference(mix["seed"], setting, f"{job['name']} ({job['kind']})",
                   flow["jobs"][job["name"]]["time_us"], packet["jobs"][job["name"]]["time_us"], job["name"] in warned)
        for job in mix["jobs"]
    ]


def print_row(label: str, differences: list[Difference]) -> None:
    parts = sorted(difference.part for difference in differences)
    high = parts[len(parts) * 9 // 10]
    silent = [difference.part for difference in differences if not difference.warned]
    beyond = sum(part > WORST_TARGET for part in silent)
    print(f"{label:<40}{len(parts):>5}{statistics.median(parts):>9.1%}{high:>9.1%}{max(silent, default=0):>9.1%}"
          f"{beyond:>9}{len(parts) - len(silent):>9}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--mixes", type=int, default=200)
    parser.add_argument("--first", type=int, default=1, help="the first seed")
    parser.add_argument("--transfers-only", action="store_true")
    parser.add_argument("--no-storage", action="store_true")
    parser.add_argument("--worst", type=int, default=3, help="how many of the worst jobs to list")
    parser.add_argument("--show", type=int, metavar="SEED", help="print that mix's scenario instead")
    options = parser.parse_args()
    kinds = ["write", "read", "send", "incast", "incast", "permutation", "permutation"]
    kinds += [] if options.no_storage else ["storage"]
    kinds += [] if options.transfers_only else COLLECTIVES
    if options.show is not None:
        print(json.dumps(draw_mix(options.show, kinds)))
        return 0

    mixes = [draw_mix(seed, kinds) for seed in range(options.first, options.first + options.mixes)]
    with ThreadPoolExecutor(2) as pool:
        differences = [one for some in pool.map(lambda mix: compare(options.program, mix), mixes) for one in some]
    print(f"{f'Job times in {len(mixes)} mixes':<40}{'jobs':>5}{'median':>9}{'90%':>9}{'worst':>9}{'missed':>9}{'warned':>9}")
    for setting in sorted({difference.setting for difference in differences}):
        print_row(setting, [difference for difference in differences if difference.setting == setting])
    print_row("all", differences)
    differences.sort(key=lambda difference: (difference.warned, -difference.part))
    for one in differences[: options.worst]:
        print(f"  seed {one.seed}, {one.setting}, {one.job}: flow {one.flow_us:.0f} us, packet {one.packet_us:.0f} us")
    median = statistics.median(difference.part for difference in differences)
    warned = sum(difference.warned for difference in differences)
    met = (median <= MEDIAN_TARGET and differences[0].part <= WORST_TARGET
           and warned <= WARNED_TARGET * len(differences))
    print(f"Targets of {MEDIAN_TARGET:.0%} in the median, {WORST_TARGET:.0%} at worst without a warning, "
          f"and {WARNED_TARGET:.0%} warned: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
