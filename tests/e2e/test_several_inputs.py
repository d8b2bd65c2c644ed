"""Contracts with several inputs, read from files, and the commands that read their packets."""

import csv
import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import duckdb
import pytest

from avros import MILLIS, container, framed, kept_schemas, record, serve_registry
from dumps import as_kcat
from product import FAIL, INCONCLUSIVE, PASS, USAGE, Outcome, Product
from tills import Sale, dump_of, pipeline_of, rows_of, verdict_of
from two_inputs import (
    causes_of,
    reconcile_both,
    refund_of,
    refunds_as_csv,
    refunds_as_dump,
    stamped_sales,
    steady_refunds,
    two_input_pipeline,
)

SALES, REFUNDS = stamped_sales(), steady_refunds(3)
REFUND = record("Refund", ref="string", when=MILLIS, till="string", paid="string")
FORMS = {
    "csv": refunds_as_csv,
    "dump": refunds_as_dump,
    "avro": lambda refunds: container(REFUND, [refund_of(each) for each in refunds]),
}


def doubled(events: list[Sale], index: int) -> list[Sale]:
    return [*events[: index + 1], *events[index:]]


def coverage_of(outcome: Outcome, metric: str) -> Any:
    return next(each for each in outcome.report["coverage"] if each["metric"] == metric)


@pytest.mark.parametrize("form", FORMS)
def test_each_input_has_its_own_duplicates(paritydrill: Product, form: str) -> None:
    refunds = doubled(REFUNDS, 40)
    files = dump_of(doubled(doubled(SALES, 70), 50)), FORMS[form](refunds)
    report = reconcile_both(paritydrill, files, (SALES, REFUNDS)).expect(PASS).report
    counts = {name: (n["read"], n["accepted"], n["duplicates"]) for name, n in report["inputs"].items()}
    assert counts == {"sales": (122, 120, 2), "refunds": (121, 120, 1)}
    assert (report["events"]["read"], report["events"]["duplicates"]) == (243, 3)
    failed = reconcile_both(paritydrill, files, (SALES, refunds)).expect(FAIL)
    assert causes_of(failed) == [("paid_back", "duplicate_counted", ["s40"])]


def test_an_event_with_no_id_is_named_with_its_input(paritydrill: Product) -> None:
    files = dump_of(SALES), refunds_as_dump(REFUNDS)
    outcome = reconcile_both(paritydrill, files, (SALES, REFUNDS[:44] + REFUNDS[45:]), refunds={"id": None})
    assert [ids for _, _, ids in causes_of(outcome.expect(FAIL))] == [["refunds/1:14"]]


def unreadable(lines: list[Any], first: int, end: int) -> list[Any]:
    return [{**line, "payload": "{"} if first <= n < end else line for n, line in enumerate(lines)]


WHOLE = refunds_as_dump(REFUNDS)
DAMAGED: dict[str, tuple[Any, str | None]] = {
    "empty": ("", "no_events"),
    "lagging": (WHOLE[:20], "input_ends"),
    "begins late": (WHOLE[75:], "input_starts"),
    "lacks a partition": ([line for line in WHOLE if line["partition"] != 1], "input_gap"),
    "skips offsets": (WHOLE[:40] + WHOLE[70:], "input_gap"),
    "unreadable for a while": (unreadable(WHOLE, 30, 80), "unreadable_records"),
    "sorted backwards": (refunds_as_csv(REFUNDS[::-1][:50]), None),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_short_input_says_nothing_of_the_others_metric(paritydrill: Product, name: str) -> None:
    damaged, reason = DAMAGED[name]
    whole = reconcile_both(paritydrill, (dump_of(SALES), WHOLE), (SALES, REFUNDS)).expect(PASS)
    short = reconcile_both(paritydrill, (dump_of(SALES), damaged), (SALES, REFUNDS)).expect(INCONCLUSIVE)
    assert coverage_of(short, "takings") == coverage_of(whole, "takings")
    assert reason is None or reason in [hole["reason"] for hole in coverage_of(short, "paid_back")["holes"]]
    # A row that counts more than the events is what a short input would excuse.
    wrong = reconcile_both(
        paritydrill,
        (dump_of(SALES), damaged),
        ([*SALES, replace(SALES[45], amount=SALES[0].amount)], REFUNDS),
    )
    assert [metric for metric, _, _ in causes_of(wrong.expect(FAIL))] == ["takings"]


def order_of(product: Product, files: tuple[Any, Any], **pipeline: Any) -> str:
    """The first letter of each record's input, in the packet's order."""
    packet = reconcile_both(product, files, ([], []), **pipeline).report["packet"]
    return "".join(line["topic"][0] for line in product("export", packet, "events").expect(PASS).lines)


def test_files_are_merged_by_kafka_time_or_else_by_event_time(paritydrill: Product) -> None:
    sales, refunds = stamped_sales(1)[:4], steady_refunds()[:4]
    backfill = [replace(each, sent=each.second + 45) for each in refunds]
    assert order_of(paritydrill, (dump_of(sales), refunds_as_dump(backfill))) == "sssrsrrr"
    assert order_of(paritydrill, (dump_of(sales), refunds_as_csv(backfill))) == "srsrsrsr"
    changes = [{"op": "c", "before": None, "after": refund_of(each)} for each in refunds]
    debezium = {"changes": "debezium", "dedup": None}
    assert order_of(paritydrill, (dump_of(sales), changes), refunds=debezium) == "srsrsrsr"
    late = [refunds[0], refunds[2], refunds[1], refunds[3]]
    assert order_of(paritydrill, (dump_of(sales), refunds_as_csv(late))) == "srssrrsr"
    wrong_clock = [refunds[0], replace(refunds[1], second=9e6), *refunds[2:]]
    assert order_of(paritydrill, (dump_of(sales), refunds_as_csv(wrong_clock))) == "srssrrsr"


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["sales=s"], "no file for the input refunds; add --events refunds=FILE"),
        (["s"], "names none of the contract's inputs (sales, refunds)"),
        (["sales=s", "refund=s"], "--events refund=s names none of the contract's inputs"),
        (["sales=s", "sales=s"], "exactly one file for the input sales"),
        (["sales=-", "refunds=-"], "only one file can be standard input"),
        (["sales=s", "refunds=s"], "the input refunds, from s: the contract does not fit"),
    ],
)
def test_a_mistake_in_the_files_is_named(paritydrill: Product, values: list[str], message: str) -> None:
    paritydrill.write("s", dump_of(SALES))
    contract = paritydrill.write("contract.yaml", two_input_pipeline()["contract"])
    flags = [word for value in values for word in ("--events", value)]
    assert message in paritydrill("batch", contract, *flags).expect(USAGE).stderr


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ("one", "name one topic for each of the contract's inputs (sales, refunds)"),
        ({"sales": "a"}, "the input refunds has no topic"),
        ({"sales": "a", "refund": "b"}, "did you mean 'refunds'"),
        ({"sales": "a", "refunds": "a"}, "sales and refunds have the same topic"),
    ],
)
def test_a_mistake_in_the_topics_is_named(paritydrill: Product, topics: Any, message: str) -> None:
    path = paritydrill.write("pipeline.yaml", two_input_pipeline(topics={"input": topics}))
    assert message in paritydrill("validate", path).expect(USAGE).stderr


def test_the_file_of_one_input_may_have_any_name(paritydrill: Product) -> None:
    contract = paritydrill.write("contract.yaml", pipeline_of()["contract"])
    for name, count in (("day=1", 1), ("events=2", 2), ("2", 5), ("3", 3)):
        paritydrill.write(name, dump_of([replace(sale, till="a") for sale in SALES[:count]]))
    counted = [
        paritydrill("batch", contract, "--events", value).expect(PASS).report["values"]["n"]
        for value in ("day=1", "events=2", "events=3")
    ]
    assert list(map(int, counted)) == [1, 2, 3]
    assert "inputs (events)" in paritydrill("batch", contract, "--events", "sales=3").expect(USAGE).stderr


def test_the_sql_has_views_for_each_input(paritydrill: Product, monkeypatch: pytest.MonkeyPatch) -> None:
    contract = paritydrill.write("contract.yaml", two_input_pipeline()["contract"])
    paritydrill.write("s.jsonl", "".join(sale.payload + "\n" for sale in doubled(SALES, 3)))
    paritydrill.write("r.jsonl", [refund_of(each) for each in doubled(REFUNDS, 9)])
    flags = ("--events", "sales=s.jsonl", "--events", "refunds=r.jsonl")
    monkeypatch.chdir(paritydrill.folder)
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute(paritydrill("batch", contract, "--sql", "duckdb", *flags).expect(PASS).stdout)
    for metric, events in (("takings", SALES), ("paid_back", REFUNDS)):
        rows = map(json.loads, Path(f"{metric}.jsonl").read_text().splitlines())
        assert sorted(float(row["total"]) for row in rows) == sorted(
            float(r["total"]) for r in rows_of(events)
        )


def test_the_packet_keeps_the_schemas_of_each_input(paritydrill: Product) -> None:
    sale = record(
        "Sale", id="string", at="string", till="string", amount="string", schema="int", kind="string"
    )
    with serve_registry() as registry:
        first, second = registry.add("sales-value", sale), registry.add("refunds-value", REFUND)
        sales = [framed(first, sale, json.loads(each.payload)) for each in SALES]
        refunds = [framed(second, REFUND, refund_of(each)) for each in REFUNDS]
        refunds.insert(30, refunds[30][:-3])
        avro = {"format": "avro", "registry": registry.url}
        outcome = reconcile_both(
            paritydrill,
            (as_kcat([(None, each) for each in sales], 2), as_kcat((None, each) for each in refunds)),
            (SALES, REFUNDS),
            *("--dead-letters", paritydrill.write("letters", as_kcat([(None, refunds[30])]))),
            sales=avro,
            refunds={**avro, "on_malformed": "dead_letter"},
        )
    packet = outcome.expect(PASS).report["packet"]
    assert kept_schemas(packet) == {str(first): sale, str(second): REFUND}
    paritydrill("redact", packet, "--out", "shared.db").expect(PASS)
    for path in (packet, "shared.db"):
        assert verdict_of(paritydrill("check", path, "--json").expect(PASS), "dead_letter") == "pass"


def test_inputs_that_wait_on_disk_keep_their_order(paritydrill_fast: Product) -> None:
    events = [replace(SALES[n % 120], id=f"s{n}", second=n, sent=n) for n in range(3000)]
    refunds = [replace(each, fields={"note": "x" * 2000}) for each in events]
    files = dump_of(events), [refund_of(each) for each in refunds]
    outcome = reconcile_both(paritydrill_fast, files, (events, refunds), "--memory", "16M").expect(PASS)
    lines = paritydrill_fast("export", outcome.report["packet"], "events").lines
    assert [line["topic"] for line in lines] == ["sales", "refunds"] * len(events)


DEAD_LETTERS = {"on_malformed": "dead_letter"}


def with_bad_records(product: Product, letters: list[Any], **pipeline: Any) -> Outcome:
    """Each input has a malformed record at 0:20."""
    sales, refunds = stamped_sales(1), steady_refunds()
    files = dump_of(sales), refunds_as_dump(refunds)
    files[0][20]["payload"], files[1][20]["payload"] = "bad sale", "bad refund"
    counted = sales[:20] + sales[21:], refunds[:20] + refunds[21:]
    flags = ("--dead-letters", product.write("letters.jsonl", letters))
    return reconcile_both(
        product, files, counted, *flags, **{"sales": DEAD_LETTERS, "refunds": DEAD_LETTERS, **pipeline}
    )


@pytest.mark.parametrize(
    "letter",
    [
        {"source_topic": "refunds", "source_partition": 0, "source_offset": 20},
        {"source_partition": 0, "source_offset": 20, "record": "bad refund"},
    ],
)
def test_a_dead_letter_stands_for_a_record_of_its_own_input(paritydrill: Product, letter: Any) -> None:
    topics = {"input": {"sales": "sales", "refunds": "refunds"}}
    outcome = with_bad_records(paritydrill, [letter], topics=topics).expect(FAIL)
    assert causes_of(outcome) == [(None, "dead_letter_missing", ["sales/0:20"])]
    with_bad_records(paritydrill, [letter], topics=topics, sales={}).expect(PASS)
    with_bad_records(paritydrill, [letter, {"partition": 0, "offset": 20}], topics=topics).expect(PASS)


def test_a_late_record_stands_for_an_event_of_its_own_input(paritydrill: Product) -> None:
    def with_late(events: list[Sale]) -> list[Sale]:
        return [*events[:40], *events[41:], replace(events[40], sent=3000)]

    files = dump_of(with_late(SALES)), refunds_as_dump(with_late(REFUNDS))
    counted = with_late(SALES)[:-1], with_late(REFUNDS)[:-1]
    policy = [f"--set=contract.metrics.{n}.lateness.policy=side_output" for n in (0, 1)]
    late = [refund_of(REFUNDS[40])]
    outcome = reconcile_both(paritydrill, files, counted, *policy, "--late", paritydrill.write("late", late))
    failed = [f for f in outcome.expect(FAIL).report["findings"] if f["severity"] == "fail"]
    assert [(f["metric"], f["event_ids"]) for f in failed] == [("takings", ["s40"])]
    late.append(json.loads(SALES[40].payload))
    reconcile_both(paritydrill, files, counted, *policy, "--late", paritydrill.write("late", late)).expect(
        PASS
    )


@pytest.fixture
def packet(paritydrill: Product) -> str:
    """The pipeline counted the refund s40 twice."""
    refunds = doubled(REFUNDS, 40)
    outcome = reconcile_both(paritydrill, (dump_of(SALES), refunds_as_dump(refunds)), (SALES, refunds))
    return str(outcome.expect(FAIL).report["packet"])


def test_inspect_tells_the_inputs_apart(paritydrill: Product, packet: str) -> None:
    def look_up(name: str) -> tuple[list[str], int]:
        found = paritydrill("inspect", packet, "--event", name, "--json").expect(PASS).report
        return [f"{each['input']} {each['class']}" for each in found["records"]], len(found["findings"])

    assert look_up("s40") == (["sales accepted", "refunds accepted", "refunds duplicate"], 1)
    assert look_up("sales/s40") == look_up("sales/0:20") == (["sales accepted"], 0)
    partitions = paritydrill("inspect", packet, "--json").expect(PASS).report["partitions"]
    assert [(each["input"], each["end_offset"]) for each in partitions] == [
        *(("sales", 60), ("sales", 60)),
        *(("refunds", 40), ("refunds", 40), ("refunds", 41)),
    ]


def test_the_exported_inputs_give_the_same_snapshot(paritydrill: Product, packet: str) -> None:
    sales, refunds = (
        paritydrill("export", packet, "events", "--input", n).stdout for n in ("sales", "refunds")
    )
    again = reconcile_both(paritydrill, (sales, refunds), (SALES, REFUNDS)).expect(PASS).report
    assert again["snapshot"] == paritydrill("check", packet, "--json").report["snapshot"]
    assert "give --input" in paritydrill("export", packet, "events", "--format", "csv").expect(USAGE).stderr
    table = paritydrill("export", packet, "events", "--format", "csv", "--input", "refunds").expect(PASS)
    rows = list(csv.DictReader(table.stdout.splitlines()))
    assert (len(rows), rows[0]["ref"], rows[0]["paid"]) == (121, "s0", str(REFUNDS[0].amount))


def test_a_contract_with_other_inputs_cannot_read_the_packet(paritydrill: Product, packet: str) -> None:
    contract = two_input_pipeline()["contract"]
    contract["inputs"] = dict(reversed(contract["inputs"].items()))
    path = paritydrill.write("other.yaml", contract)
    for command in (("check", packet), ("export", packet, "events")):
        assert "in the same order" in paritydrill(*command, "--contract", path).expect(USAGE).stderr


def test_repair_and_a_later_check_go_by_the_metrics_input(paritydrill: Product, packet: str) -> None:
    rows = {"takings": rows_of(SALES), "paid_back": rows_of(REFUNDS)}
    flags = [f"--results={name}={paritydrill.write(name, rows[name])}" for name in rows]
    later = paritydrill.judge("check", packet, *flags).expect(PASS).report
    assert later["inputs"]["refunds"]["duplicates"] == 1
    paritydrill("repair", packet, "--metric", "paid_back", "--rows", "fixed", "--apply").expect(PASS)
    fixed = map(json.loads, (paritydrill.folder / "fixed").read_text().splitlines())
    assert [(r["till"], r["n"], float(r["total"])) for r in fixed] == [
        (r["till"], r["n"], float(r["total"])) for r in rows["paid_back"] if "T00:10" in r["window_start"]
    ]


def test_redaction_keeps_what_joins_the_inputs_and_nothing_personal(paritydrill: Product) -> None:
    # `amount` is a figure of the sales. In the refunds it is no field of the contract's.
    refunds = [replace(each, fields={"amount": "31337.77"}) for each in doubled(REFUNDS, 40)]
    late = paritydrill.write("late", [refund_of(refunds[3]), {"record": json.dumps(refund_of(refunds[4]))}])
    example = {"example": {**refund_of(refunds[0]), "name": "Maja Lind"}}
    files = dump_of(SALES), refunds_as_dump(refunds)
    outcome = reconcile_both(paritydrill, files, (SALES, refunds), "--late", late, refunds=example)
    paritydrill("redact", outcome.expect(FAIL).report["packet"], "--out", "shared.db").expect(PASS)
    sales, copies = (
        [
            json.loads(line["payload"])
            for line in paritydrill("export", "shared.db", "events", "--input", n).lines
        ]
        for n in ("sales", "refunds")
    )
    assert {each["id"] for each in sales} == {each["ref"] for each in copies} - {"s0"}
    assert (sales[0]["amount"], copies[0]["paid"]) == (str(SALES[0].amount), str(REFUNDS[0].amount))
    shown = paritydrill("export", "shared.db", "late").stdout + json.dumps(copies)
    assert "31337" not in shown
    assert shown.count(copies[3]["ref"]) == shown.count(copies[4]["ref"]) == 2
    stored = (paritydrill.folder / "shared.db").read_bytes()
    assert b"Maja" not in stored
    assert os.fsencode(paritydrill.folder) not in stored
