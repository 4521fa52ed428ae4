#!/usr/bin/env python3
"""Usage: scripts/check-includes.py [ROOT]. Checks that the includes of the C files under ROOT point one way.

A folder and its subfolder are two folders. scripts/lint runs this on the whole tree.
"""
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# A layer may include itself and those after it.
LAYERS = ["tests", "cli", "scenarios", "emulator", "fabric-model"]
# The files in these folders put the parts together, so no part includes them.
ASSEMBLIES = {Path("scenarios"), Path("emulator")}
MODEL_HEADERS = {Path(f"{name}.h") for name in """assert ctype errno float inttypes limits math stdalign stdarg
    stdbool stddef stdint stdio stdlib string strings sys/param""".split()}
INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


class Include(NamedTuple):
    file: Path
    line: int
    header: Path
    quoted: bool

    def is_ours(self) -> bool:
        return self.header.parts[0] in LAYERS and ".." not in self.header.parts


def read_includes(root: Path) -> Iterator[Include]:
    for path in sorted(path for layer in LAYERS for path in (root / layer).rglob("*.[ch]")):
        for number, line in enumerate(path.read_text(errors="replace").split("\n"), 1):
            if match := INCLUDE.match(line):
                yield Include(path.relative_to(root), number, Path(match[2]), match[1] == '"')


def broken_rule(include: Include) -> str | None:
    file, header, layer = include.file, include.header, include.file.parts[0]
    if not include.is_ours():
        if include.quoted or ".." in header.parts:
            return f"write the path of {header} from the root of the repository"
        if layer == "fabric-model" and header not in MODEL_HEADERS:
            return f"fabric-model may not include {header}: it has no sockets, files or clock"
    elif LAYERS.index(header.parts[0]) < LAYERS.index(layer):
        return f"{layer} may not include {header}: includes point one way, {' '.join(LAYERS)}"
    elif header.parent in ASSEMBLIES and header.parent in file.parent.parents:
        return f"nothing below {header.parent}/ may include {header}: that folder only puts the parts together"
    return None


def cycles(includes: list[Include]) -> Iterator[str]:
    """Each cycle that is reported loses an edge, so that the others are found too."""
    edges: dict[Path, dict[Path, Include]] = defaultdict(dict)
    for include in includes:
        if include.is_ours() and include.header.parent != include.file.parent:
            edges[include.file.parent].setdefault(include.header.parent, include)
    while True:
        try:
            TopologicalSorter(edges).prepare()
            return
        except CycleError as error:
            folders = error.args[1][::-1]
        yield "include cycle: " + " -> ".join(f"{folder}/" for folder in folders)
        for near, far in pairwise(folders):
            yield f"    {edges[near][far].file}:{edges[near][far].line}: includes {edges[near][far].header}"
        del edges[folders[0]][folders[1]]


def main() -> None:
    root = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1]
    includes = list(read_includes(root))
    if not includes:
        sys.exit(f"{root} has no includes to check: name the root of the repository")
    faults = [f"{include.file}:{include.line}: {why}" for include in includes if (why := broken_rule(include))]
    sys.exit("\n".join([*faults, *cycles(includes)]) or 0)


if __name__ == "__main__":
    main()
