"""Runs nccl-tests' usual sweep, from 8 bytes to 8 GiB, on 32 emulated GPUs, and measures what it costs this machine.

The cost is that of the testbed and all that runs on its nodes, from their start. Exits 1 when a target is missed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from data_path import Testbed, running
from harness import judge, output_of, run_jobs

NODES = 4
SIZES = [8 << power for power in range(31)]
CALLS_OF_A_SIZE = 2 * 20  # timed, out of place and in place
MOST_CPU_S = 60
MOST_GB = 4
MOST_DIFFERENCE = 0.03
PATIENCE_S = 600
SAMPLE_PERIOD_S = 0.1


def family_of(pid: int) -> list[int]:
    parents = {int(name): stat_of(int(name))[1:2] for name in os.listdir("/proc") if name.isdigit()}
    family = [pid]
    for member in family:
        family += [child for child, parent in parents.items() if parent == [str(member)]]
    return family


def read_if_alive(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def stat_of(pid: int) -> list[str]:
    """The fields of proc_pid_stat(5) from the third on."""
    return read_if_alive(Path(f"/proc/{pid}/stat")).rpartition(")")[2].split()


def cpu_s(pid: int) -> float:
    """With that of the children that it has waited for."""
    return sum(map(int, stat_of(pid)[11:15])) / os.sysconf("SC_CLK_TCK")


def memory_gb(pid: int) -> float:
    """A shared page counts once among all who map it."""
    lines = read_if_alive(Path(f"/proc/{pid}/smaps_rollup")).splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(("Pss:", "SwapPss:"))) * 1024 / 1e9


def run_sweep(testbed: Testbed, pid: int) -> tuple[list[list[str]], float]:
    """The table's rows, and the most memory that was seen."""
    command = [*testbed.on("node0001"), "railyard-allreduce", "--hosts", f"node[0001-{NODES:04}]", "-b", "8", "-e", "8G"]
    deadline = time.monotonic() + PATIENCE_S
    peak_gb = 0.0
    with tempfile.TemporaryFile("w+") as table, subprocess.Popen(command, stdout=table) as sweep:
        while sweep.poll() is None and time.monotonic() < deadline:
            peak_gb = max(peak_gb, sum(map(memory_gb, family_of(pid))))
            time.sleep(SAMPLE_PERIOD_S)
        sweep.kill()
        table.seek(0)
        rows = [line.split() for line in table if not line.startswith("#")]
    if sweep.returncode != 0 or [int(row[0]) for row in rows] != SIZES:
        sys.exit(f"the sweep ended with {sweep.returncode} after {len(rows)} of {len(SIZES)} sizes")
    return rows, peak_gb


def modelled_time_us(program: str) -> float:
    scenario = {"fabric": {"preset": "superpod", "nodes": NODES}, "jobs": [{"kind": "all_reduce", "size": SIZES[-1]}]}
    return float(run_jobs(program, scenario)["all_reduce"]["time_us"])


def main() -> int:
    print(f"railyard-allreduce -b 8 -e 8G on {NODES} nodes of 8 GPUs")
    with running(sys.argv[1], NODES, "--gpus") as testbed:
        ask_status = [*testbed.railyard, "status", "--format", "json"]
        pid = json.loads(output_of(*ask_status))["pid"]
        rows, peak_gb = run_sweep(testbed, pid)
        spent_s = sum(map(cpu_s, family_of(pid)))
        nodes = json.loads(output_of(*ask_status))["started_nodes"]
    # However an all-reduce is done, a node must send out as much as one GPU holds.
    if min(sum(rail["xmit_bytes"] for rail in node["rails"]) for node in nodes) < CALLS_OF_A_SIZE * sum(SIZES):
        sys.exit("the fabric's counters do not hold the sweep's bytes")
    time_us, expected_us = float(rows[-1][5]), modelled_time_us(sys.argv[1])
    met = [judge(f"{spent_s:.1f} CPU seconds", str(MOST_CPU_S), spent_s <= MOST_CPU_S),
           judge(f"{peak_gb:.2f} GB", str(MOST_GB), peak_gb <= MOST_GB),
           judge(f"8 GiB in {time_us:,.0f} us, and {expected_us:,.0f} in `railyard run`", f"within {MOST_DIFFERENCE:.0%}",
                 abs(time_us / expected_us - 1) <= MOST_DIFFERENCE)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
