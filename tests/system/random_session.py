"""Prints what to do in a seeded session on a testbed, a line each: its scenario, then `restart` or one to apply."""
import json
import random
import sys
from typing import Any

seed = int(sys.argv[1])
chance = random.Random(seed)


def node() -> str:
    return f"node{chance.randint(1, 16):04}"


def event() -> dict[str, Any]:
    target = chance.choice([{"link": f"leaf{chance.randint(1, 8):03}/{chance.randint(3, 4)}"}] * 4 +
                           [{"link": node() + "/0"}, {"switch": f"spine{chance.randint(1, 8):03}"}])
    change: Any = chance.choice([{"state": "down"}, {"state": "down"}, {"state": "up"}, {"width": "1x"},
                                 {"loss": "1%"}, {"delay": "5us"}, {"flap": {"period": "40us", "count": 2}}])
    return {"at": chance.choice(["0", "0", "5us", "30us", "60ms"]), **target, **change}


def job(name: str, others: list[str]) -> dict[str, Any]:
    first, second, third = (f"node{number:04}" for number in chance.sample(range(1, 17), 3))
    kind = chance.choice(["write", "read", "permutation", "all_reduce", "alltoall"])
    ends: Any = {"from": first, "to": second} if kind in ("write", "read") else {"nodes": [first, second, third]}
    timing: Any = chance.choice([{}, {}, {"start": "10us"}, {"timeout": "60us"}, {"timeout": "10ms"}])
    after = {"after": chance.choice(others)} if others and chance.random() < 0.4 else {}
    return {"name": name, "kind": kind, "size": "512KiB", **ends, **timing, **after}


routing = ["static", "ecmp", "adaptive"][seed % 3]
print(json.dumps({"seed": seed, "engine": ["flow", "packet"][seed % 2],
                  "fabric": {"rails": 1, "radix": 4, "nodes": 16, "routing": routing},
                  "events": [event() for _ in range(chance.randint(0, 2))]}))
for turn in range(4):
    if turn and chance.random() < 0.25:
        print("restart")
    names = list("abcd"[:chance.randint(1, 4)])
    jobs = [job(name, names[:place]) for place, name in enumerate(names)]
    chance.shuffle(jobs)
    print(json.dumps({"jobs": jobs, "events": [event() for _ in range(chance.randint(1, 3))]}))
