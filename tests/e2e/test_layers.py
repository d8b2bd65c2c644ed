"""Includes point one way, and each library has one owner."""

import re
from pathlib import Path

import pytest

from product import ROOT

# From the bottom up. A folder of harness/ may include those of the layers below it, and none beside it.
LAYERS = [
    {"base"},
    {"duckdb", "schemas"},
    {"spec"},
    {"wire"},
    {"dumps"},
    {"events"},
    {"results"},
    {"kafka", "packet"},
    {"traffic", "watch", "infer", "sql", "poll", "reference"},
    {"recompute"},
    {"truth"},
    {"compare"},
    {"explain"},
    {"judge"},
    {"capture"},
    {"drill"},
    {"replay"},
    {"history", "report", "repair", "redact"},
    {"examine", "shrink"},
    {"workflow"},
    {"cli"},
]
HEIGHTS = {folder: height for height, layer in enumerate(LAYERS) for folder in layer}
JUDGE = {"recompute", "compare", "explain", "judge", "watch"}
DRIVER = {"traffic", "capture", "drill", "replay"}


def may_include(folder: str, header: str) -> bool:
    other = header.split("/")[0]
    # Judging is a function of the packet alone, and nothing that fills a packet knows the verdict.
    if folder in JUDGE and other in {"kafka", "traffic", "poll", "reference"}:
        return False
    if folder in DRIVER and other in JUDGE - {"watch"}:
        return False
    # Planning is a pure function: it hashes keys and names facts, but has no cluster and no packet.
    if folder == "traffic" and other in {"kafka", "packet"}:
        return header in {"kafka/partitioner.h", "packet/facts.h"}
    # The interface of the wire formats includes nothing above `schemas`, and only they implement it.
    if header == "wire/format.h":
        return folder != "base"
    if header.startswith("wire/avro/"):
        return folder in {"wire", "dumps"}
    if header.startswith("wire/protobuf/"):
        return folder == "wire"
    return other == folder or HEIGHTS.get(other, len(LAYERS)) < HEIGHTS[folder]


LIBRARY_OWNERS = {
    "librdkafka/": {"kafka"},
    "sqlite3.h": {"base"},
    "base/database.h": {"base", "history", "packet", "poll", "reference", "repair"},
    "yaml.h": {"spec"},
}


def violations(path: str, text: str) -> list[str]:
    layer = path.split("/")[0]
    if layer not in HEIGHTS:
        return [f"{path} is in no known layer"]
    found = []
    for bracket, header in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        folder = header.split("/")[0]
        ours = bracket == '"' or folder in HEIGHTS
        if ".." in header or (ours and not may_include(layer, header)):
            found.append(f"{path} includes {header}")
        for library, owners in LIBRARY_OWNERS.items():
            if header.startswith(library) and layer not in owners:
                found.append(f"{path} includes {header}")
    code = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    if layer == "reference" and re.search(r"\bgrid_\w+\s*\(", code):
        found.append(f"{path} shares the judge's windowing")
    if layer != "cli" and re.search(r"\bstruct invocation\b", code):
        found.append(f"{path} reads the command line")
    if layer in JUDGE and re.search(r"(->|\.)defect\b|\bDEFECT_", code):
        found.append(f"{path} looks at the planted defect")
    return found


def test_the_harness_keeps_its_layers() -> None:
    harness = ROOT / "harness"
    files: list[Path] = sorted(harness.rglob("*.[ch]"))
    assert {file.relative_to(harness).parts[0] for file in files} == set(HEIGHTS)
    assert [v for f in files for v in violations(f.relative_to(harness).as_posix(), f.read_text())] == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("base/a.c", '#include "spec/yaml_node.h"'),
        ("base/a.c", "# include <spec/yaml_node.h>"),
        ("base/a.c", '#include "base/../spec/yaml_node.h"'),
        ("traffic/faults/a.c", '#include "packet/writer.h"'),
        ("explain/a.c", '#include "traffic/plan.h"'),
        ("drill/a.c", "#include <librdkafka/rdkafka.h>"),
        ("judge/a.c", "#include <sqlite3.h>"),
        ("reference/a.c", '#include "recompute/ledger.h"'),
        ("reference/a.c", "start = grid_floor(grid, time);"),
        ("explain/a.c", "if (pipeline->defect) {}"),
        ("drill/a.c", '#include "judge/judgement.h"'),
        ("report/a.c", '#include "history/store.h"'),
        ("workflow/a.c", "bool run(struct invocation *invocation);"),
        ("misc/a.c", ""),
    ],
)
def test_a_breach_is_caught(path: str, text: str) -> None:
    assert len(violations(path, text)) == 1


def repeated_tags(texts: dict[str, str]) -> dict[str, list[str]]:
    places: dict[str, list[str]] = {}
    for path, text in texts.items():
        for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", text):
            places.setdefault(tag, []).append(path)
    return {tag: paths for tag, paths in places.items() if len(paths) > 1}


def test_no_tag_names_two_things() -> None:
    files = sorted((ROOT / "harness").rglob("*.[ch]"))
    assert repeated_tags({file.relative_to(ROOT).as_posix(): file.read_text() for file in files}) == {}
    assert repeated_tags({"a.c": "struct row {", "b.h": "enum row {"}) == {"row": ["a.c", "b.h"]}
