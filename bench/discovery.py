"""Times stock ibnetdiscover over 512 nodes, on Railyard and on ibsim. Exits 1 when Railyard is the slower."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import output_of

NODES = 512
RUNS = 7
IBSIM_LIMITS = ["-N", "8192", "-S", "1024", "-P", "65536"]
IBSIM_START_S = 120


def count_cable_ends(dump: str) -> int:
    return sum(line.startswith("[") for line in dump.splitlines())


def walk_s(launcher: list[str], cable_ends: int) -> float:
    began = time.perf_counter()
    found = output_of(*launcher, "ibnetdiscover")
    elapsed = time.perf_counter() - began
    if count_cable_ends(found) != cable_ends:
        sys.exit(f"under {launcher[0]}, ibnetdiscover found {count_cable_ends(found)} of {cable_ends} cable ends")
    return elapsed


def await_ibsim(ibsim: subprocess.Popen[bytes]) -> None:
    deadline = time.monotonic() + IBSIM_START_S
    while f"@{os.environ['IBSIM_SOCKNAME']}:ctl" not in Path("/proc/net/unix").read_text():
        if ibsim.poll() is not None or time.monotonic() > deadline:
            sys.exit("ibsim did not start")
        time.sleep(0.1)


def race(program: str) -> bool:
    dump = output_of(program, "topology", "--format", "ibnetdiscover")
    cable_ends = count_cable_ends(dump)
    Path("fabric.net").write_text(dump)
    with subprocess.Popen(["ibsim", "-s", "-n", *IBSIM_LIMITS, "fabric.net"], stdin=subprocess.DEVNULL,
                          stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ibsim:
        try:
            await_ibsim(ibsim)
            runs = [(walk_s([program, "exec", "node0001", "--"], cable_ends), walk_s(["ibsim-run"], cable_ends))
                    for _ in range(RUNS)]
        finally:
            ibsim.kill()
    ours, theirs = (statistics.median(times) for times in zip(*runs))
    print(f"ibnetdiscover over {NODES} nodes and {cable_ends // 2} cables, median wall time of {RUNS} runs")
    print(f"  Railyard {ours:6.2f} s\n  ibsim    {theirs:6.2f} s\n  ratio    {ours / theirs:6.2f} (target: at most 1)")
    return bool(ours <= theirs)


def main() -> int:
    program = os.path.abspath(sys.argv[1])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ.update(RAILYARD_STATE=f"{folder}/state", IBSIM_SOCKNAME=f"railyard-bench-{os.getpid()}",
                          PATH=f"{os.environ['PATH']}:/usr/sbin")
        output_of(program, "up", "superpod", "--set", f"fabric.nodes={NODES}", "--datapath", "soft",
                  "--listen", "127.0.0.1:0")
        try:
            return 0 if race(program) else 1
        finally:
            output_of(program, "down")


if __name__ == "__main__":
    sys.exit(main())
