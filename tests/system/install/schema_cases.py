"""The cases of schema_test.sh. The reader is asked for its keys and choices by giving it one that it cannot know."""
import json
import os
import re
import subprocess
import unittest
from pathlib import Path
from typing import Any, Iterator

import jsonschema  # type: ignore
import yaml  # type: ignore

SOURCE = Path(os.environ["RAILYARD_SOURCE"])
UNKNOWN = "qqqqqqqqqqqq"
Place = tuple[str | int, ...]


def railyard(*arguments: str, given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([os.environ["RAILYARD"], *arguments], input=given, text=True, capture_output=True)


SCHEMA = json.loads(railyard("schema").stdout)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
FABRIC = {"fabric": {"nodes": 4, "rails": 1}}


def complaints(document: Any) -> list[str]:
    return [f"{list(error.absolute_path)}: {error.message}" for error in VALIDATOR.iter_errors(document)]


def walk(schema: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    yield place, schema
    for name, key in schema.get("properties", {}).items():
        yield from walk(key, (*place, name))
    if "items" in schema:
        yield from walk(schema["items"], (*place, 0))
    for other in schema.get("anyOf", []):
        if "properties" in other:
            yield from walk(other, place)


def reader_says(place: Place, value: Any) -> str:
    """What the reader says of a scenario that has the value at the place."""
    for step in reversed(place):
        value = [value] if step == 0 else {step: value}
    if place[:1] == ("lab",):
        Path("own.yaml").write_text(f"lab: {json.dumps(value['lab'])}\nexpect: [a]\n")
        return railyard("lab", "start", "./own.yaml").stderr
    if place == ("jobs", 0, "placement"):
        value["jobs"][0].update(kind="permutation", nodes=2)
    return railyard("topology", "-", given=yaml.safe_dump({**FABRIC, **value})).stderr


def listed(message: str, after: str) -> set[str]:
    return set(message.partition(after)[2].strip().split(", "))


class Schema(unittest.TestCase):
    def test_it_is_a_schema_that_describes_every_key(self) -> None:
        jsonschema.Draft7Validator.check_schema(SCHEMA)
        for place, schema in walk(SCHEMA):
            for name, key in schema.get("properties", {}).items():
                self.assertTrue(key.get("description", "").endswith((".", '."')), (*place, name))
                self.assertLessEqual(set(key), set(VALIDATOR.META_SCHEMA["properties"]), (*place, name))

    def test_all_that_ships_is_valid(self) -> None:
        files = [*SOURCE.glob("scenarios/shipped/*.yaml"), *SOURCE.glob("scenarios/labs/*.yaml"),
                 *SOURCE.glob("examples/**/*.yaml")]
        self.assertGreater(len(files), 20)
        for file in files:
            self.assertEqual(complaints(yaml.safe_load(file.read_text())), [], file)
        for file in SOURCE.glob("scenarios/presets/*.yaml"):
            self.assertEqual(complaints({"fabric": yaml.safe_load(file.read_text())}), [], file)

    def test_the_manual_is_valid(self) -> None:
        blocks = [block for page in [SOURCE / "README.md", *SOURCE.glob("docs/**/*.md")]
                  for block in re.findall(r"^```ya?ml.*?\n(.*?)^```", page.read_text(), re.M | re.S)
                  if re.search("^fabric:", block, re.M)]
        self.assertGreater(len(blocks), 10)
        for block in blocks:
            self.assertEqual(complaints(yaml.safe_load(block)), [], block)

    def test_its_keys_are_the_readers(self) -> None:
        maps = [(place, schema) for place, schema in walk(SCHEMA) if "properties" in schema]
        self.assertGreater(len(maps), 15)
        for place, schema in maps:
            keys = set(schema["properties"]) - {"lab"}
            self.assertEqual(listed(reader_says(place, {UNKNOWN: 1}), "its keys are "), keys, place)

    def test_its_choices_are_the_readers(self) -> None:
        compared = 0
        for place, schema in walk(SCHEMA):
            choices = schema.get("anyOf", [{}])[0].get("enum", [])
            if not choices or place[-1] in ("mtu", "width", "preset", "hardware"):
                continue
            known = listed(reader_says(place, UNKNOWN), "choose from ")
            self.assertLessEqual(set(choices) - {"dcqcn", "ecn", "fecn"}, known, place)
            for name in known:
                self.assertTrue(jsonschema.Draft7Validator(schema).is_valid(name), (place, name))
            compared += 1
        self.assertGreater(compared, 18)
        for key, folder in ("preset", "presets"), ("hardware", "hardware"):
            self.assertEqual(set(SCHEMA["properties"]["fabric"]["properties"][key]["anyOf"][0]["enum"]),
                             {file.stem for file in SOURCE.glob(f"scenarios/{folder}/*.yaml")})

    def test_each_kind_has_the_readers_keys_and_choices(self) -> None:
        job = SCHEMA["properties"]["jobs"]["items"]
        needed = {"from": "node0001", "to": "node0002", "node": "node0001"}
        compared = 0
        for kind, rule in zip(job["properties"]["kind"]["anyOf"][0]["enum"], job["allOf"], strict=True):
            own = rule["then"]["properties"]
            base = {"kind": kind, **{key: needed[key] for key in rule["then"]["required"] if key in needed}}
            self.assertEqual(listed(reader_says(("jobs", 0), {**base, UNKNOWN: 1}), "its keys are "),
                             {key for key in job["properties"] if own.get(key, True)}, kind)
            for place, schema in walk({"properties": {key: value for key, value in own.items() if value}}):
                choices = schema.get("anyOf", [{}])[0].get("enum", [])
                if place and place[-1] != 0:
                    self.assertTrue(schema["description"].endswith("."), (kind, place))
                if place and (choices or "properties" in schema):
                    value: Any = UNKNOWN if choices else {UNKNOWN: 1}
                    for step in reversed(place):
                        value = [value] if step == 0 else {step: value}
                    said = reader_says(("jobs", 0), {**base, **value})
                    flags = {"false", "true", "no", "yes"} if choices == ["off", "on"] else set()
                    self.assertEqual(listed(said, "choose from " if choices else "its keys are ") - flags,
                                     set(choices or schema["properties"]), (kind, place))
                    compared += 1
        self.assertGreater(compared, 10)

    def test_loose_spellings_pass_both(self) -> None:
        text = """
            fabric: {preset: SuperPOD, nodes: 1e1, link: 400Gbps, congestion_control: on, mtu: 4K, x-note: ours}
            x-size: &size 1 GiB
            jobs: [{kind: AllReduce, size: *size, start: 0}, {kind: all-gather, size: 1K..1G, start: 1.5 ms}]
            events: [{link: [node0001, node0002], rate: edr, width: x2, loss: 1e-6},
                     {link: node0003, rate: 2xNDR}, {link: node0004, rate: hdr100}]
            expect:"""
        self.assertEqual(complaints(yaml.safe_load(text)), [])
        self.assertEqual(railyard("topology", "-", given=text).stderr, "")

    def test_typical_mistakes_fail_both(self) -> None:
        write = "kind: write, from: node0001, to: node0002"
        for mistake in [
            "version: 2", "engine: fluid", "job: []", "fabric: superpod", "fabric: {preset: superpood}",
            "fabric: {nodes: 4, routng: ecmp}", "fabric: {nodes: 0}", "fabric: {nodes: many}",
            "fabric: {nodes: 4, mtu: 1500}", "fabric: {nodes: 4, link: 400}", "networks: [{name: blue}]",
            "jobs: {kind: permutation, size: 1}", "jobs: [{size: 1}]", "jobs: [{kind: copy}]",
            f"jobs: [{{{write}}}]", f"jobs: [{{{write}, size: big}}]", f"jobs: [{{{write}, size: 1, sl: 16}}]",
            f"jobs: [{{{write}, size: 1, algorithm: ring}}]", "jobs: [{kind: Command, node: node0001}]",
            "events: [{at: 5, link: node0001, state: down}]", "events: [{link: node0001, width: 3x}]",
            "events: [{link: node0001, loss: 5}]", "expect: write.gbps > 1", "cloud: {quotas: {gpu: 8}}",
            "steps: [{method: GET}]",
        ]:
            document = {**FABRIC, **yaml.safe_load(mistake)}
            self.assertNotEqual(complaints(document), [], mistake)
            self.assertEqual(railyard("topology", "-", given=yaml.safe_dump(document)).returncode, 2, mistake)


unittest.main()
