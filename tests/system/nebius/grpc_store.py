"""The store behind gRPC. Usage: grpc_store.py kept RECORDED.json.gz | kills COUNT"""
import concurrent.futures
import gzip
import json
import os
import random
import select
import signal
import sys
import threading
import time
import uuid

from grpc_calls import GROUPS, normal
from nebius_client import DISKS, OPERATIONS, Client, Refusal, connect, disk, railyard
from survey import differences

WRITERS = 4
LONGEST_LIFE_S = 0.02


def kept(path: str) -> None:
    """What a release's CLI printed of its store is what gRPC gives now."""
    with gzip.open(path) as file:
        recorded = json.load(file)["site"]
    client = connect()
    for service, group in GROUPS.items():
        items = recorded["nebius"][group]["items"]
        lost = differences(normal(items), normal(client.list_all(service)), set())
        assert items and not lost, lost
    operations = recorded["operations"]["operations"]
    listed = client.call(f"{OPERATIONS}/List", {"resource_id": operations[0]["resource_id"]})
    assert normal(listed["operations"]) == normal(operations)


def kill(pid: int) -> None:
    handle = os.pidfd_open(pid)
    signal.pidfd_send_signal(handle, signal.SIGKILL)
    assert select.select([handle], [], [], 30)[0]
    os.close(handle)


def create(client: Client, key: str) -> str:
    return str(client.call(f"{DISKS}/Create", disk(f"disk-{key}"), x_idempotency_key=key)["resource_id"])


def write_until_cut(client: Client, acknowledged: dict[str, str], begun: threading.Event) -> str:
    """Gives the key of the call that got no answer."""
    while True:
        key = str(uuid.uuid4())
        try:
            acknowledged[key] = create(client, key)
        except Refusal as refusal:
            assert refusal.code == "UNAVAILABLE", refusal
            return key
        finally:
            begun.set()


def kills(count: int) -> None:
    chance = random.Random(1)
    status = railyard("status")
    token = connect().token
    acknowledged: dict[str, str] = {}
    cut: list[str] = []
    with concurrent.futures.ThreadPoolExecutor(WRITERS) as pool:
        for _ in range(count):
            begun = threading.Event()
            client = Client(status["nebius_endpoint"], token)
            writers = [pool.submit(write_until_cut, client, acknowledged, begun) for _ in range(WRITERS)]
            begun.wait(30)
            time.sleep(chance.uniform(0, LONGEST_LIFE_S))
            kill(status["pid"])
            cut += [writer.result() for writer in writers]
            client.channel.close()
            status = railyard("up")
    client = connect()
    stored = {item["metadata"]["name"]: item["metadata"]["id"] for item in client.list_all(DISKS)}
    assert len(acknowledged) >= count
    assert all(stored.get(f"disk-{key}") == made for key, made in acknowledged.items()), "an acknowledged disk is lost"
    # A disk and its key are stored together or not at all, so a call that was cut can be made again.
    for key in [*cut, next(iter(acknowledged))]:
        made = create(client, key)
        assert stored.get(f"disk-{key}", made) == made
    assert len(client.list_all(DISKS)) == len(acknowledged) + len(cut)
    print(f"{count} kills: {len(acknowledged)} acknowledged, {len(stored)} stored, {len(cut)} cut and made again")


if __name__ == "__main__":
    if sys.argv[1] == "kept":
        kept(sys.argv[2])
    else:
        kills(int(sys.argv[2]))
