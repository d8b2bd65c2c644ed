"""The threaded paths, for a $PARITYDRILL built with ThreadSanitizer, whose report fails any run. Records are
wide so that few of them fill many chunks, and 1MiB makes everything spill."""

import io
import json
import os
from collections import Counter

import fastavro
import pytest

from product import BINARY, FAIL, PASS, USAGE, Product
from staging import contract, live

START = 1772323200000
CONTRACT = {
    "contract": "visits",
    "events": {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"cents": "decimal"},
        "dedup": {"keep": "first"},
    },
    "metrics": [
        {
            "name": "by_page",
            "window": {"size": "1d", "zone": "Europe/Berlin"},
            "group_by": ["page"],
            "measures": {"n": "count", "cents": {"sum": "cents"}, "ids": {"count_distinct": "id"}},
        }
    ],
}
# The last quarter are copies.
VISITS = [
    {"id": f"v{i}", "at": START + i, "page": f"p{i % 3}", "cents": i, "padding": "." * 500}
    for i in [*range(9000), *range(3000)]
]
ROWS = [
    {
        "window_start": START - 3600_000,
        "page": f"p{p}",
        "n": 3000,
        "cents": sum(range(p, 9000, 3)),
        "ids": 3000,
    }
    for p in range(3)
]
THREADS = ("--threads", 4)


@pytest.fixture
def paritydrill(tmp_path):
    product = Product(BINARY, tmp_path, os.environ)
    product.write("contract.yaml", CONTRACT)
    return product


def as_lines(events):
    return "".join(json.dumps(event) + "\n" for event in events).encode()


def as_avro(events):
    fields = [{"name": k, "type": "string" if isinstance(v, str) else "long"} for k, v in events[0].items()]
    out = io.BytesIO()
    fastavro.writer(out, {"type": "record", "name": "Visit", "fields": fields}, events)
    return out.getvalue()


def test_the_sanitizer_is_there(paritydrill):
    assert "ThreadSanitizer" in paritydrill("--version", env={"TSAN_OPTIONS": "help=1"}).stderr


@pytest.mark.parametrize(("encode", "memory"), [(as_lines, "1MiB"), (as_avro, "1GiB")])
def test_batch(paritydrill, encode, memory):
    batch = ("batch", "contract.yaml", "--events", "-", "--memory", memory, *THREADS)
    cells = paritydrill(*batch, stdin=encode(VISITS)).expect(PASS).lines
    assert [cell["values"]["cents"] for cell in cells] == [str(row["cents"]) for row in ROWS]


def test_each_thread_reads_its_own_part_of_a_file(paritydrill):
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml"})
    paritydrill.write("events.jsonl", VISITS)
    paritydrill.write("rows.jsonl", ROWS)
    files = ("--events", "events.jsonl", "--results", "rows.jsonl", "--complete")
    assert (
        paritydrill.judge("reconcile", "pipeline.yaml", *files, *THREADS)
        .expect(PASS)
        .report["cells"]["compared"]
        == 3
    )


def test_a_failure_on_one_thread_stops_the_others(paritydrill):
    events = as_lines([*VISITS[:5000], VISITS[0] | {"cents": 10**40}, *VISITS[5000:]])
    outcome = paritydrill("batch", "contract.yaml", "--events", "-", *THREADS, stdin=events).expect(USAGE)
    assert "overflow" in outcome.stderr


def test_reconcile_writes_a_packet_and_explains(paritydrill):
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml"})
    paritydrill.write("rows.jsonl", ROWS[:2])
    files = ("--events", "-", "--results", "rows.jsonl", "--complete")
    events = as_lines([*VISITS, {"id": "timeless"}])
    report = (
        paritydrill.judge("reconcile", "pipeline.yaml", *files, *THREADS, stdin=events).expect(FAIL).report
    )
    assert Counter(finding["cause"] for finding in report["findings"]) == {"window_missing": 1}
    assert [report["events"][name] for name in ("accepted", "duplicates", "malformed")] == [9000, 3000, 1]


def test_cells_go_to_disk_while_a_thread_watches(paritydrill):
    paritydrill.write("pipeline.yaml", {"contract": "contract.yaml"})
    paritydrill.write("rows.jsonl", [ROWS[0] | {"page": f"p{i}"} for i in range(1000)])
    events = as_lines(VISITS[i] | {"page": f"p{i}"} for i in range(1000))
    files = ("--events", "-", "--results", "rows.jsonl", "--complete", "--memory", "1MiB")
    outcome = paritydrill.judge("reconcile", "pipeline.yaml", *files, stdin=events).expect(FAIL)
    assert outcome.report["cells"]["mismatched"] == 1000


def test_a_drill_with_faults_and_a_crash(paritydrill):
    """The built-in pipeline is the same binary, so a race in it ends it, and fails the drill."""
    faults = [
        {"duplicate_burst": {"at": "1d", "events": 30}},
        {"malformed_event": {"at": "2d", "events": 2}},
        {"crash_pipeline": {"at": "3d"}},
    ]
    scenario = {
        "pipeline": {"engine": "reference", "contract": "contract.yaml"},
        "traffic": {"events": 3000, "span": "5d", "partitions": 2},
        "faults": faults,
    }
    report = paritydrill.judge("run", paritydrill.write("drill.yaml", scenario), *THREADS).expect(PASS).report
    assert [fault["hits"] > 0 for fault in report["faults"]] == [True] * 3


def test_a_drill_that_polls_a_table_and_calls_a_hook(paritydrill):
    pipeline = {
        "contract": contract({"behind": {"watermark": {"above": "0ms"}}}),
        "command": "sleep 600",
        "results": {"takings": {"command": "echo >> polled", "poll": {"every": "100ms"}}},
        "drain": {"offsets": False, "settle": "100ms"},
        "on_alert": "touch paged",
    }
    paritydrill.judge("run", live(paritydrill, pipeline, 2), *THREADS).expect(FAIL)
    assert (paritydrill.folder / "paged").exists()
    assert len((paritydrill.folder / "polled").read_text()) > 2
