"""Usage: record.py FOLDER. Writes what a user of $RAILYARD would keep, and what the program then said of it.

A lab stores its working folder, so this works in an empty /mnt: docs/project/testing.md has the command.
"""
import gzip
import json
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

from client import administrator, railyard, run
from survey import survey_lab, survey_site

HERE = Path(__file__).resolve().parent
WORK = """
jobs:
  - {name: reduce, kind: all_reduce, nodes: "vm-*", size: 1MiB..4MiB, factor: 4, algorithm: tree, qps: 2}
  - {name: shuffle, kind: alltoall, nodes: "vm-*", size: 1MiB, gpus_per_node: 4, count: 2, after: reduce}
  - name: train
    kind: training
    nodes: "vm-*"
    count: 2
    compute: 1ms
    collectives: [{kind: all_gather, size: 2MiB}, {kind: all_reduce, size: 2MiB, algorithm: ring}]
  - {name: disk, kind: storage, from: vm-0, to: vm-1, size: 128KiB, read_share: 70%, depth: 4, count: 50, sl: 1}
events:
  - {at: 1us, link: node0003/2, state: down}
  - {at: 2us, link: node0004/0, rate: EDR, loss: 1e-9}
  - {at: 3us, fabric: {routing: adaptive, congestion_control: on}}
  - {at: 1s, grow: 10}
"""
SWEPT = """
fabric: {preset: superpod, nodes: 2}
jobs:
  - {name: copy, kind: write, from: node0001, to: node0002, size: 1MiB}
  - {name: reduce, kind: all_reduce, size: 4MiB, after: copy}
  - {name: train, kind: training, compute: 1ms, collectives: [{kind: reduce_scatter, size: 4MiB}], after: reduce}
  - {name: disk, kind: storage, from: node0001, to: node0002, size: 128KiB, count: 50, after: train}
"""


def keep(path: Path, contents: bytes) -> None:
    path.write_bytes(gzip.compress(contents, mtime=0))


def keep_store(path: Path) -> None:
    with closing(sqlite3.connect("state/testbed.db")) as store, closing(sqlite3.connect("copy.db")) as copy:
        store.backup(copy)
    keep(path, Path("copy.db").read_bytes())
    os.remove("copy.db")


def record_site(folder: Path) -> dict[str, object]:
    run("up", "-", "--listen", "127.0.0.1:0", given=(HERE / "site.yaml").read_text())
    run("apply", "-", given=WORK)
    ibm = administrator()
    vpc = ibm.list_all("/vpcs", "vpcs")[0]
    tags = json.dumps({"resources": [{"resource_id": vpc["crn"]}], "tag_names": ["gpu"]})
    assert ibm.send("POST", "/v3/tags/attach", tags, ibm.headers())[0] == 200
    # The store is taken while these two are under way, and whoever opens it must finish them.
    ibm.create("/public_gateways", vpc={"id": vpc["id"]}, zone={"name": "us-east-1"})
    run("nebius", *"compute disk create --name late --size-gibibytes 1 --type network_ssd --async".split())
    keep_store(folder / "site.db.gz")
    time.sleep(2)
    (folder / "history.yaml").write_text(run("history"))
    return {"site": survey_site()}


def record_lab(folder: Path) -> dict[str, object]:
    shutil.copy(HERE.parents[2] / "scenarios/labs/bad-cable.yaml", ".")
    run("lab", "start", "./bad-cable.yaml", "--seed", "7", "--listen", "127.0.0.1:0")
    run("lab", "hint")
    keep_store(folder / "lab.db.gz")
    return {"lab": survey_lab()}


def record_sweep(folder: Path) -> dict[str, object]:
    Path("copy.yaml").write_text(SWEPT)
    summary = railyard("sweep", "copy.yaml", "--set", "fabric.link=HDR,NDR", "--seeds", "2", "--out", "sweep")
    shutil.copytree("sweep", folder / "sweep", ignore=shutil.ignore_patterns(".lock"))
    return {"sweep": summary}


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()  # It refuses a release that has been recorded.
    os.environ.update(RAILYARD=os.path.abspath(os.environ["RAILYARD"]), RAILYARD_STATE="/mnt/state")
    os.chdir("/mnt")
    recorded: dict[str, object] = {}
    for record in record_site, record_lab, record_sweep:
        try:
            recorded |= record(folder)
        finally:
            run("down", "--purge")
    keep(folder / "recorded.json.gz", json.dumps(recorded).encode())


if __name__ == "__main__":
    main()
