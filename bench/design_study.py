"""Runs the shipped study of Llama 3.1 405B on 16,384 GPUs at full size, and prints its table.

Exits 1 when a point fails, or when the results break what must hold of any such study.
"""

import json
import sys
import tempfile

from harness import judge
from speed import measure

GRID = ["--set", "fabric.oversubscription.spine=1,7", "--set", "fabric.routing=ecmp,adaptive",
        "--set", "jobs.pretrain.placement=pack,random"]
PARTS = ("compute", "bubble", "tp", "cp", "pp", "ep", "dp")
MOST_PARTS_ERROR = 1e-6
MOST_GAIN = 0.001


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        cost, table = measure([sys.argv[1], "sweep", "llama-405b", *GRID, "--out", folder])
        _, summary = measure([sys.argv[1], "sweep", "--out", folder, "--format", "json"])
    print(table)
    print(f"  the whole study{cost}")
    points = [{name: figures["mean"] for name, figures in point["metrics"].items()}
              for point in json.loads(summary)["points"]]
    steps_us = [point["pretrain.step_us"] for point in points]
    error = max(abs(sum(point[f"pretrain.step_parts_us.{part}"] for part in PARTS) / point["pretrain.step_us"] - 1)
                for point in points)
    # The third point is non-blocking, adaptive and packed.
    gain = steps_us[2] / min(steps_us) - 1
    adds_up = judge(f"the parts miss the step by {error:.1e}", f"{MOST_PARTS_ERROR:.0e}", error <= MOST_PARTS_ERROR)
    ordered = judge(f"the best point beats the non-blocking, adaptive and packed one by {gain:.2%}", f"{MOST_GAIN:.1%}",
                    gain <= MOST_GAIN)
    return 0 if adds_up and ordered else 1


if __name__ == "__main__":
    sys.exit(main())
