#!/usr/bin/env python3
"""Measures whole-process CPU time and peak memory: beside the peers, and as a fabric grows.

Exits 1 when a target is missed.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from harness import judge

RAILYARD_RUNS = 5
SCALE_NODES = 2048
SCALE_MOST_SECONDS = 5
SCALE_MOST_MB = 1000
SCALE_MOST_GROWTH = 25
ALLTOALL_MOST_RATIO = 25
SAMPLED_NODES = 128
SAMPLED_MOST_ERROR = 0.05
STORAGE_INITIATORS = (32, 256)
STORAGE_MOST_GROWTH = 12
LLM_MOST_RATIO = 25
LLM_MOST_MB = 2000
LLM_MOST_GROWTH = 15
LLM_FEW_NODES = 208  # the nearest to a tenth that 16 stages divide

# The peers' fabric: 1,024 hosts at 400 Gb/s, with 1 us a link and no time in a switch.
FAT_TREE = {"preset": "fat-tree", "radix": 16, "link_latency": "1us", "switch_latency": 0}


@dataclass(frozen=True, order=True)
class Cost:
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.cpu_s:8.3f} s {self.peak_mb:6.0f} MB"


@dataclass(frozen=True)
class Race:
    title: str
    engine: str
    job: dict[str, object]
    peer: str
    peer_command: list[str]
    times_faster: int
    times_smaller: int | None = None


RACES = {
    "permutation": Race(
        "Packet engine, permutation of 2 MB flows, 1,024 hosts", "packet",
        {"kind": "permutation", "size": 489 * 4096},
        "ns-3", ["ns3_fat_tree", "16"], times_faster=250),
    "ring": Race(
        "Flow engine, ring all-reduce of 1 GiB, 1,024 ranks", "flow",
        {"kind": "all_reduce", "size": "1GiB", "algorithm": "ring", "gpus_per_node": 1},
        "SimGrid", ["simgrid_fat_tree", "ring", "1024"], times_faster=350),
    "alltoall": Race(
        "Flow engine, all-to-all of 1 MiB a pair, 512 ranks", "flow",
        {"kind": "alltoall", "size": "512MiB", "nodes": "node[0001-0512]", "gpus_per_node": 1, "method": "exact"},
        "SimGrid", ["simgrid_fat_tree", "alltoall", "512"], times_faster=110, times_smaller=4),
}


def measure(command: list[str]) -> tuple[Cost, str]:
    """Runs the command to its end, and returns what the kernel charged it and what it printed."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
        process = subprocess.Popen(command, stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        messages.seek(0)
        if process.returncode != 0:
            sys.exit(f"{' '.join(command)} exited {process.returncode}:\n{messages.read()}")
        return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6), output.read()


def measure_railyard(program: str, scenario: dict[str, object], run_count: int = RAILYARD_RUNS) -> tuple[Cost, float]:
    """The median run's cost, and the modelled time of the scenario's one job in microseconds."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as file:
        json.dump(scenario, file)
        file.flush()
        runs = sorted(measure([program, "run", file.name, "--format", "json"]) for _ in range(run_count))
    cost, output = runs[run_count // 2]
    (job,) = json.loads(output)["jobs"].values()
    return cost, float(job["time_us"])


def run_race(race: Race, program: str, peers: Path) -> bool:
    print(race.title)
    ours, our_time_us = measure_railyard(program, {"engine": race.engine, "fabric": FAT_TREE, "jobs": [race.job]})
    print(f"  {'Railyard':<9}{ours}   models {our_time_us:,.0f} us")
    theirs, output = measure([str(peers / race.peer_command[0]), *race.peer_command[1:]])
    print(f"  {race.peer:<9}{theirs}   models {float(output.split()[-1]):,.0f} us")

    faster, smaller = theirs.cpu_s / ours.cpu_s, theirs.peak_mb / ours.peak_mb
    met = judge(f"{faster:,.0f} times as fast", str(race.times_faster), faster >= race.times_faster)
    if race.times_smaller:
        met &= judge(f"1/{smaller:.1f} of the memory", f"1/{race.times_smaller}", smaller >= race.times_smaller)
    return met


def measure_superpod(program: str, nodes: int) -> Cost:
    cost, time_us = measure_railyard(program, {
        "engine": "flow",
        "fabric": {"preset": "superpod", "nodes": nodes},
        "jobs": [{"kind": "all_reduce", "size": "8GiB"}],
        "events": [{"link": "node0007/3", "width": "1x"}],
    })
    print(f"  {nodes:5,} nodes{cost}   models {time_us:,.0f} us")
    return cost


def run_scale(program: str) -> bool:
    print("Flow engine, all-reduce of 8 GiB on a SuperPOD with one link at 1x")
    small, large = measure_superpod(program, SCALE_NODES // 10), measure_superpod(program, SCALE_NODES)
    growth = large.cpu_s / small.cpu_s
    fits = judge(f"{large.cpu_s:.2f} s and {large.peak_mb:.0f} MB", f"{SCALE_MOST_SECONDS} s and {SCALE_MOST_MB} MB",
                 large.cpu_s <= SCALE_MOST_SECONDS and large.peak_mb < SCALE_MOST_MB)
    grows = judge(f"ten times the nodes cost {growth:.1f} times the CPU", str(SCALE_MOST_GROWTH),
                  growth <= SCALE_MOST_GROWTH)
    return fits and grows


def measure_8_gib(program: str, nodes: int, routing: str, job: dict[str, str], run_count: int) -> tuple[Cost, float]:
    cost, time_us = measure_railyard(program, {
        "fabric": {"preset": "superpod", "nodes": nodes, "routing": routing},
        "jobs": [{"size": "8GiB", **job}],
    }, run_count)
    print(f"  {nodes:5,} nodes {' '.join(job.values()):<17}{cost}   models {time_us:,.0f} us")
    return cost, time_us


def run_sampling(program: str) -> bool:
    met = True
    for routing in ("static", "adaptive", "ecmp"):
        print(f"Flow engine, all-to-all of 8 GiB on a SuperPOD, {routing} routing")
        base, _ = measure_8_gib(program, SCALE_NODES, routing, {"kind": "all_reduce"}, RAILYARD_RUNS)
        cost, _ = measure_8_gib(program, SCALE_NODES, routing, {"kind": "alltoall"}, 1)
        ratio = cost.cpu_s / base.cpu_s
        met &= judge(f"{ratio:.1f} times the all-reduce, in {cost.peak_mb:.0f} MB",
                     f"{ALLTOALL_MOST_RATIO} and {SCALE_MOST_MB} MB",
                     ratio <= ALLTOALL_MOST_RATIO and cost.peak_mb < SCALE_MOST_MB)
        exact_us, sampled_us = (measure_8_gib(program, SAMPLED_NODES, routing, {"kind": "alltoall", "method": method}, 1)[1]
                                for method in ("exact", "sampled"))
        error = abs(sampled_us / exact_us - 1)
        met &= judge(f"the sample is {error:.1%} from the exact time", f"{SAMPLED_MOST_ERROR:.0%}",
                     error <= SAMPLED_MOST_ERROR)
    return met


def measure_storage(program: str, initiators: int) -> Cost:
    cost, time_us = measure_railyard(program, {
        "fabric": {"preset": "superpod", "nodes": 512, "rails": 1},
        "jobs": [{"kind": "storage", "from": f"node[0001-{initiators:04}]", "to": "node0512"}],
    }, 3)
    print(f"  {initiators:3} initiators{cost}   models {time_us:,.0f} us")
    return cost


def run_storage(program: str) -> bool:
    print("Flow engine, 1,000 reads of 4 KiB by each initiator from one target")
    few, many = (measure_storage(program, initiators) for initiators in STORAGE_INITIATORS)
    growth = many.cpu_s / few.cpu_s
    return judge(f"eight times the initiators cost {growth:.1f} times the CPU", str(STORAGE_MOST_GROWTH),
                 growth <= STORAGE_MOST_GROWTH)


@dataclass(frozen=True)
class LlmCase:
    title: str
    vp: int = 1
    cp: int = 1
    routing: str = "static"
    scattered: bool = False
    event: dict[str, object] | None = None


LLM_CASES = (
    LlmCase("healthy"),
    LlmCase("a straggler", event={"node": "node1007", "slowdown": 1.5}),
    LlmCase("a link at 1x", event={"link": "node0007/3", "width": "1x"}),
    LlmCase("vp 8, cp 2", vp=8, cp=2),
    LlmCase("ECMP", routing="ecmp"),
    LlmCase("shuffled, 7:1, adaptive", routing="adaptive", scattered=True),
    LlmCase("shuffled, 7:1, ECMP", routing="ecmp", scattered=True),
    LlmCase("the same, vp 8, cp 2", vp=8, cp=2, routing="ecmp", scattered=True),
)


def measure_llm(program: str, nodes: int, case: LlmCase) -> Cost:
    names = [f"node{number + 1:04}" for number in range(nodes)]
    fabric: dict[str, object] = {"preset": "superpod", "nodes": nodes, "routing": case.routing}
    if case.scattered:
        random.Random(1).shuffle(names)
        fabric["oversubscription"] = {"spine": 7}
    cost, time_us = measure_railyard(program, {
        "fabric": fabric,
        "jobs": [{"kind": "llm", "model": "llama-3.1-405b", "nodes": names, "sequence": 8192, "global_batch": nodes,
                  "parallel": {"tp": 8, "pp": 16, "vp": case.vp, "cp": case.cp}}],
        "events": [case.event] if case.event else [],
    }, 1)
    print(f"  {nodes:5,} nodes {case.title:<24}{cost}   models {time_us:,.0f} us")
    return cost


def run_llm(program: str) -> bool:
    print("Flow engine, one step of Llama 3.1 405B on a SuperPOD, tp 8 and pp 16")
    base, _ = measure_8_gib(program, SCALE_NODES, "static", {"kind": "all_reduce"}, RAILYARD_RUNS)
    costs = []
    met = True
    for case in LLM_CASES:
        costs.append(measure_llm(program, SCALE_NODES, case))
        ratio = costs[-1].cpu_s / base.cpu_s
        met &= judge(f"{ratio:.1f} times the all-reduce", f"{LLM_MOST_RATIO} and {LLM_MOST_MB} MB",
                     ratio <= LLM_MOST_RATIO and costs[-1].peak_mb < LLM_MOST_MB)
    growth = costs[0].cpu_s / measure_llm(program, LLM_FEW_NODES, LLM_CASES[0]).cpu_s
    return judge(f"ten times the GPUs cost {growth:.1f} times the CPU", str(LLM_MOST_GROWTH),
                 growth <= LLM_MOST_GROWTH) and met


GROWTH_PARTS = {"llm": run_llm, "scale": run_scale, "sampling": run_sampling, "storage": run_storage}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built railyard")
    parser.add_argument("peers", type=Path, help="the folder of the built peers")
    parser.add_argument("part", choices=[*RACES, *GROWTH_PARTS])
    arguments = parser.parse_args()
    if arguments.part in GROWTH_PARTS:
        return 0 if GROWTH_PARTS[arguments.part](arguments.program) else 1
    return 0 if run_race(RACES[arguments.part], arguments.program, arguments.peers) else 1


if __name__ == "__main__":
    sys.exit(main())
