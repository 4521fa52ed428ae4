"""What was acknowledged survives SIGKILL and a full disk. The argument names the check."""
import concurrent.futures
import contextlib
import http.client
import os
import random
import select
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from typing import Any

from client import Client, administrator, railyard

KILLS = int(os.environ.get("KILLS", 50))
WRITERS = 4
LONGEST_LIFE_S = 0.02
STATE = os.environ["RAILYARD_STATE"]


def make_subnet(client: Client) -> str:
    vpc = client.create("/vpcs", name="vpc")
    network = client.create("/cluster_networks", vpc={"id": vpc["id"]}, zone={"name": "us-east-3"},
                            profile={"name": "hopper-1"})
    subnets = f"/cluster_networks/{network['id']}/subnets"
    return f"{subnets}/{client.create(subnets, total_ipv4_address_count=65536)['id']}"


def reserve(client: Client, subnet: str) -> tuple[int, Any]:
    return client.call("POST", f"{subnet}/reserved_ips", {"name": f"ip-{os.urandom(8).hex()}"})


def audit(subnet: str, acknowledged: list[Any]) -> list[Any]:
    """Gives the stored reserved IPs of the user's."""
    client = administrator()
    stored = [ip for ip in client.list_all(f"{subnet}/reserved_ips", "reserved_ips") if ip["owner"] == "user"]
    addresses = {ip["id"]: ip["address"] for ip in stored}
    assert all(addresses.get(ip["id"]) == ip["address"] for ip in acknowledged), "an acknowledged IP is lost"
    for ips in (stored, acknowledged):
        assert len({ip["address"] for ip in ips}) == len(ips), "an address was given twice"
    available = client.call("GET", subnet)[1]["available_ipv4_address_count"]
    assert available == 65536 - 5 - len(stored), "a request was stored in part"
    with contextlib.closing(sqlite3.connect(f"{STATE}/testbed.db")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return stored


def kill(pid: int) -> None:
    handle = os.pidfd_open(pid)
    signal.pidfd_send_signal(handle, signal.SIGKILL)
    assert select.select([handle], [], [], 30)[0]
    os.close(handle)


def write_until_cut(client: Client, subnet: str, acknowledged: list[Any], begun: threading.Event) -> None:
    with contextlib.suppress(ConnectionError, http.client.HTTPException):
        while True:
            status, ip = reserve(client, subnet)
            begun.set()
            assert status == 201, ip
            acknowledged.append(ip)


def kills() -> None:
    chance = random.Random(1)
    status = railyard("up")
    client = administrator()
    subnet = make_subnet(client)
    acknowledged: list[Any] = []
    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        for _ in range(KILLS):
            begun = threading.Event()
            writers = [pool.submit(write_until_cut, Client(status["url"], client.token), subnet, acknowledged, begun)
                       for _ in range(WRITERS)]
            begun.wait(30)
            time.sleep(chance.uniform(0, LONGEST_LIFE_S))
            kill(status["pid"])
            for writer in writers:
                writer.result()
            status = railyard("up")
    assert len(acknowledged) >= KILLS
    stored = audit(subnet, acknowledged)
    print(f"{KILLS} kills: {len(acknowledged)} acknowledged, {len(stored)} stored")


def full_disk() -> None:
    """The state folder must be on a small file system of its own."""
    railyard("up")
    client = administrator()
    subnet = make_subnet(client)
    room = os.statvfs(STATE)
    with open(f"{STATE}/filler", "wb") as filler:
        filler.write(bytes(room.f_bavail * room.f_frsize - (512 << 10)))
    answers = [reserve(client, subnet) for _ in range(50)]
    acknowledged = [ip for status, ip in answers if status == 201]
    status, refusal = answers[-1]
    assert acknowledged and status == 500 and "disk is full" in refusal["errors"][0]["message"], refusal
    assert len(audit(subnet, acknowledged)) == len(acknowledged)

    os.remove(f"{STATE}/filler")
    acknowledged.append(client.create(f"{subnet}/reserved_ips", name="after"))
    kill(railyard("status")["pid"])
    railyard("up")
    assert len(audit(subnet, acknowledged)) == len(acknowledged)


try:
    {"kills": kills, "full_disk": full_disk}[sys.argv[1]]()
finally:
    subprocess.run([os.environ["RAILYARD"], "down", "--purge"], check=True)
