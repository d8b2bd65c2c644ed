"""A large file of lines is read in blocks, on every thread, and a pipe is read as a stream. Both must give
the same, and so must the ledger that is made while a packet is written and the one that is made from it."""

import json

import pytest

from product import FAIL, PASS, USAGE

BLOCK = 1 << 20
CONTRACT = {
    "events": {
        "id": "id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"cents": "integer"},
        "dedup": {"keep": "first"},
    },
    "metrics": [{"name": "m", "window": "1d", "group_by": ["page"], "measures": {"cents": {"sum": "cents"}}}],
}
DAY = 1772323200000
COUNT = 5000


def line(number, padding=500, **changes):
    event = {"id": f"v{number}", "at": DAY + number, "page": f"p{number % 2}", "cents": number}
    return json.dumps(event | changes | {"padding": "." * padding}).encode()


def odd_lines():
    """Line 3,001 is malformed. One line is longer than a block, and the last repeats the first."""
    lines = [line(number) for number in range(COUNT)]
    lines[2000] = line(2000, padding=BLOCK + BLOCK // 2)
    lines[2500] = b"\xef\xbb\xbf" + lines[2500]
    lines[3000:3000] = [b'{"id": "cut', b"", b"% Reached end of topic visits [0] at offset 3000"]
    return [*lines, line(0)]


@pytest.mark.parametrize(("ending", "last"), [(b"\n", b"\n"), (b"\r\n", b""), (b"\r", b"\r")])
def test_a_file_gives_what_a_pipe_does(paritydrill, ending, last):
    content = ending.join(odd_lines()) + last
    paritydrill.write("contract.yaml", CONTRACT)
    paritydrill.write("events.jsonl", content)
    for source, threads in (("-", 2), ("events.jsonl", 1), ("events.jsonl", 5)):
        outcome = paritydrill(
            "batch", "contract.yaml", "--events", source, "--threads", threads, stdin=content
        )
        assert [cell["values"]["cents"] for cell in outcome.expect(PASS).lines] == [
            str(sum(range(page, COUNT, 2))) for page in (0, 1)
        ]
        assert "line:3001: skipped" in outcome.stderr
        assert f"of {COUNT + 2} records, 1 are malformed" in outcome.stderr


@pytest.mark.parametrize("command", ["batch", "reconcile"])
@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"cents": 10**40}, "line:4001: overflow"),
        ({"padding": 17 * BLOCK}, "events.jsonl:4001: a record is longer"),
    ],
)
def test_the_first_error_is_given_with_its_line(paritydrill, command, bad, message):
    lines = [line(number) for number in range(3 * COUNT)]
    lines[4000], lines[7000] = line(4000, **bad), line(7000, cents=10**41)
    paritydrill.write("events.jsonl", b"\n".join(lines))
    paritydrill.write("batch.yaml", CONTRACT)
    paritydrill.write("reconcile.yaml", {"contract": CONTRACT})
    paritydrill.write("rows.jsonl", [{"window_start": DAY, "page": "p0", "cents": 1}])
    others = ("--results", "rows.jsonl", "--out", "out") if command == "reconcile" else ()
    outcome = paritydrill(command, f"{command}.yaml", "--events", "events.jsonl", "--threads", 4, *others)
    assert message in outcome.expect(USAGE).stderr


def test_the_packet_is_judged_again_as_it_was_at_first(paritydrill):
    content = b"\n".join(odd_lines())
    paritydrill.write("events.jsonl", content)
    paritydrill.write("pipeline.yaml", {"contract": CONTRACT})
    sums = [sum(range(0, COUNT, 2)), sum(range(1, COUNT, 2)) - 4001]
    paritydrill.write(
        "rows.jsonl", [{"window_start": DAY, "page": f"p{i}", "cents": sums[i]} for i in (0, 1)]
    )
    reconcile = ("reconcile", "pipeline.yaml", "--results", "rows.jsonl", "--complete", "--events")
    first = paritydrill.judge(*reconcile, "events.jsonl").expect(FAIL).report
    piped = paritydrill.judge(*reconcile, "-", stdin=content).expect(FAIL).report
    again = paritydrill("check", first["packet"], "--json").expect(FAIL).report
    assert (first["events"]["accepted"], first["cells"]["mismatched"]) == (COUNT, 1)
    for part in ("findings", "events", "cells", "coverage"):
        assert first[part] == again[part] == piped[part]
    assert first["snapshot"]["sha256"] == again["snapshot"]["sha256"] == piped["snapshot"]["sha256"]
