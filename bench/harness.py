"""What the benchmarks share: running the program, reading published measurements, and judging a figure."""

import argparse
import csv
import json
import math
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

PATIENCE_S: int = 60

Row = dict[str, str]


def output_of(*command: str) -> str:
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=PATIENCE_S)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} exited {done.returncode}:\n{done.stderr}")
    return done.stdout


def run_jobs(program: str, scenario: Mapping[str, object], *options: str) -> dict[str, Any]:
    """The results of the scenario's jobs, by name."""
    command = [program, "run", "-", "--format", "json", *options]
    return dict(json.loads(subprocess.check_output(command, input=json.dumps(scenario), text=True))["jobs"])


def p90(values: list[float]) -> float:
    return sorted(values)[math.ceil(0.9 * len(values)) - 1]


def judge(figure: str, target: str, met: bool) -> bool:
    print(f"  {figure}; target {target}: {'met' if met else 'MISSED'}")
    return met


def accuracy_parser(description: str | None, table: str) -> argparse.ArgumentParser:
    """The arguments of a comparison with the measurements in the file named `table`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", help="the built railyard")
    parser.add_argument("table", metavar="folder", type=lambda folder: Path(folder, table),
                        help=f"the folder that holds {table}")
    parser.add_argument("--rows", action="store_true", help="print every measurement too")
    return parser


def run_comparison(parser: argparse.ArgumentParser, compare: Callable[[argparse.Namespace, list[Row]], bool]) -> int:
    """The exit status: 0 if `compare` says that the targets are met, 1 if not, and 2 if it could not be run."""
    arguments = parser.parse_args()
    try:
        with arguments.table.open(newline="", encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
        return 0 if compare(arguments, rows) else 1
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 2
