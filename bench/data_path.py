"""Races ib_write_bw between two soft nodes against iperf3 over loopback, by the wall clock.

With a second program, such as an earlier release, it also compares their rates of small messages.
Exits 1 when a target is missed.
"""

import json
import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from harness import PATIENCE_S, judge, output_of

ROUNDS = 3
SECONDS = 4
LARGE_BYTES = 1 << 20
SMALL_BYTES = 64
TIMES_IPERF = 1.5
TIMES_OTHER_PROGRAM = 3
PERFTEST_PORT = 18515


@contextmanager
def serving(launcher: list[str], port: int, *command: str) -> Iterator[None]:
    """Starts a server, and waits until it listens."""
    listens = [*launcher, "grep", "-qsE", f":{port:04X} 0+:0000 0A", "/proc/net/tcp", "/proc/net/tcp6"]
    deadline = time.monotonic() + PATIENCE_S
    with subprocess.Popen([*launcher, *command], stdout=subprocess.DEVNULL) as server:
        try:
            while subprocess.run(listens, check=False).returncode != 0:
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"{command[0]} did not start to listen")
                time.sleep(0.1)
            yield
            server.wait(PATIENCE_S)
        finally:
            server.kill()


def iperf_gbps() -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with serving([], port, "iperf3", "--server", "--one-off", "--bind", "127.0.0.1", "--port", str(port)):
        report = output_of("iperf3", "--client", "127.0.0.1", "--port", str(port), "--time", str(SECONDS), "--json")
    return float(json.loads(report)["end"]["sum_received"]["bits_per_second"]) / 1e9


@dataclass(frozen=True)
class Testbed:
    railyard: list[str]

    def on(self, node: str) -> list[str]:
        return [*self.railyard, "exec", node, "--"]

    def received_bytes(self) -> int:
        words = re.search(r"^PortRcvData:\.*(\d+)", output_of(*self.on("node0002"), "perfquery", "-x"), re.M)
        return 4 * int(words[1]) if words else 0

    def messages_per_s(self, size: int) -> float:
        command = ["ib_write_bw", "-d", "mlx5_0", "-F", "-s", str(size), "-D", str(SECONDS)]
        before = self.received_bytes()
        with serving(self.on("node0002"), PERFTEST_PORT, *command):
            report = output_of(*self.on("node0001"), *command, "node0002")
        (row,) = (line.split() for line in report.splitlines() if re.match(rf" *{size} +\d+ ", line))
        if self.received_bytes() - before < size * int(row[1]):
            sys.exit(f"the fabric's counters do not hold what ib_write_bw reports:\n{report}")
        return float(row[4]) * 1e6


@contextmanager
def running(program: str, nodes: int = 2, *options: str) -> Iterator[Testbed]:
    with tempfile.TemporaryDirectory() as folder:
        railyard = ["env", f"RAILYARD_STATE={folder}/state", os.path.abspath(program)]
        subprocess.run([*railyard, "up", "superpod", "--set", f"fabric.nodes={nodes}", "--datapath", "soft",
                        "--listen", "127.0.0.1:0", *options], check=True, capture_output=True)
        try:
            yield Testbed(railyard)
        finally:
            subprocess.run([*railyard, "down"], check=True, capture_output=True)


def race_large(testbed: Testbed) -> bool:
    print(f"One stream by the wall clock, median of {ROUNDS} turns of {SECONDS} s")
    rounds = [(testbed.messages_per_s(LARGE_BYTES) * LARGE_BYTES * 8 / 1e9, iperf_gbps()) for _ in range(ROUNDS)]
    ours, theirs = (statistics.median(rates) for rates in zip(*rounds))
    print(f"  ib_write_bw of 1 MiB {ours:7.1f} Gb/s\n  iperf3 over loopback {theirs:7.1f} Gb/s")
    return judge(f"{ours / theirs:.2f} times iperf3", str(TIMES_IPERF), ours >= TIMES_IPERF * theirs)


def race_small(testbeds: list[Testbed]) -> bool:
    print(f"ib_write_bw of {SMALL_BYTES} bytes, likewise")
    rounds = [[testbed.messages_per_s(SMALL_BYTES) for testbed in testbeds] for _ in range(ROUNDS)]
    ours, *others = rates = [statistics.median(rates) for rates in zip(*rounds)]
    for testbed, rate in zip(testbeds, rates):
        print(f"  {rate:11,.0f} messages a second with {testbed.railyard[-1]}")
    return all(judge(f"{ours / theirs:.1f} times as many", str(TIMES_OTHER_PROGRAM),
                     ours >= TIMES_OTHER_PROGRAM * theirs) for theirs in others)


def main() -> int:
    with ExitStack() as stack:
        testbeds = [stack.enter_context(running(program)) for program in sys.argv[1:]]
        met = [race_large(testbeds[0]), race_small(testbeds)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
