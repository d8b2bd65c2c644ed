"""Drills of two inputs and a query, on a small job. tests/soak runs its whole gate."""

from pathlib import Path
from typing import Any

import pytest

from engines import failing_causes, read_events
from joins import CONTRACT, join_job
from product import FAIL, PASS, USAGE, Outcome, Product
from sales import Cluster

EMBEDDED = ("--cluster", "embedded")


def drill(product: Product, pipeline: Any, faults: list[Any], *flags: object, **traffic: Any) -> Outcome:
    traffic = {"events": 600, "span": "30m", **traffic}
    scenario = {"pipeline": pipeline, "traffic": traffic, "faults": faults}
    return product.judge("run", product.write("shop.yaml", scenario), *flags)


def test_a_sound_join_passes_and_each_input_is_followed(paritydrill: Product) -> None:
    faults = [
        {"duplicate_burst": {"at": "5m", "events": 30}},
        {"malformed_event": {"at": "10m", "events": 3}},
        {"crash_pipeline": {"at": "20m", "events": 20}},
    ]
    partitions = {"orders": 2, "payments": 3}
    report = (
        drill(paritydrill, join_job("forgets"), faults, *EMBEDDED, partitions=partitions).expect(PASS).report
    )
    names = {f"{name}/{number}" for name, count in partitions.items() for number in range(count)}
    assert set(report["checkpoints"][-1]["offsets"]) == set(report["lags"]["consumer_backlog"]) == names
    assert (report["events"]["duplicates"], report["events"]["malformed"]) == (30, 2 * 3)
    assert report["cells"]["compared"] > 250


def test_a_burst_on_one_input_is_named_and_replays(paritydrill: Product, kafka: str) -> None:
    topics = {name: Cluster(kafka).make_topic(4) for name in CONTRACT["inputs"]}
    allowed = [f"--allow-topic={topic}" for topic in topics.values()]
    burst = {"duplicate_burst": {"at": "15m", "events": 10, "input": "payments"}}
    pipeline = join_job("repeats", topics={"input": topics}, results={"paid_orders": {"mode": "append"}})
    report = drill(paritydrill, pipeline, [burst], "--bootstrap", kafka, *allowed).expect(FAIL).report
    assert failing_causes(report) == {"duplicate_counted"}
    payments = [event["payment_id"] for event in read_events(kafka, topics["payments"]).values()]
    orders = [event["order_id"] for event in read_events(kafka, topics["orders"]).values()]
    repeated = {each for each in payments if payments.count(each) > 1}
    rows = [finding for finding in report["findings"] if finding["metric"] == "paid_orders"]
    assert len(repeated) == 10
    assert len(rows) > 5, "most payments have an order"
    for row in rows:
        assert row["event_ids"] == [row["group"]["payment_id"]]
        assert row["group"]["payment_id"] in repeated
    assert len(orders) == len(set(orders))

    packet = Path(report["packet"]).rename(paritydrill.folder / "failure.db")
    for arguments, code in ((["repeats"], FAIL), ([], PASS)):
        file = paritydrill.write("job.yaml", join_job(*arguments, results=pipeline["results"]))
        paritydrill.judge("replay", packet, "--pipeline", file, *EMBEDDED).expect(code)


def test_a_late_order_that_meets_only_some_of_its_payments_is_the_one_named(paritydrill: Product) -> None:
    def order(name: str, minute: int, **keys: Any) -> Any:
        return {"input": "orders", "value": {"order_id": name, "at": minute * 60_000, "total": 5}, **keys}

    def payment(name: str, of: str, minute: int) -> Any:
        return {"input": "payments", "value": {"payment_id": name, "order_id": of, "at": minute * 60_000}}

    early = [order("a", 0), payment("p1", "a", 1), payment("p2", "late", 2), payment("p3", "late", 9)]
    script = [*early, order("b", 20), {"sync": True}, order("late", 1, late=True)]
    report = drill(paritydrill, join_job("forgets"), [], *EMBEDDED, script=script).expect(PASS).report
    (finding,) = report["findings"]
    assert (finding["group"], finding["cause"]) == ({"payment_id": "p2"}, "late_dropped")
    assert finding["event_ids"] == ["late"]


def test_files_of_events_are_merged_by_time(paritydrill: Product) -> None:
    paritydrill.write(
        "orders.jsonl", '{"order_id":"a","at":1000,"total":7}\n{"order_id":"b","at":3600000,"total":9}\n'
    )
    paritydrill.write("payments.jsonl", '{"payment_id":"p","order_id":"a","at":2000}\n')
    files = {name: f"{name}.jsonl" for name in CONTRACT["inputs"]}
    report = drill(paritydrill, join_job(), [], *EMBEDDED, **{"from": files}).expect(PASS).report
    assert report["cells"]["compared"] == 2


def test_a_dry_run_counts_the_sends_of_each_input(paritydrill: Product) -> None:
    plan = drill(paritydrill, join_job(), [], "--dry-run", partitions={"payments": 6}).expect(PASS).report
    orders, payments = plan["inputs"].values()
    assert (orders["partitions"], payments["partitions"]) == (4, 6)
    assert orders["sends"] < payments["sends"] == plan["sends"] - orders["sends"]
    assert list(plan["windows"]) == ["hourly_payments"]


ORDER_ID = "contract.inputs.payments.fields.order_id"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (f"{ORDER_ID}.refers=order_id", "refers must be INPUT.FIELD, and the inputs are: orders, payments"),
        (f"{ORDER_ID}.refers=orders.id", "the input orders has no field 'id'"),
        (f"{ORDER_ID}.refers=null", "`within` needs `refers"),
        (f"{ORDER_ID}.type=integer", "cannot hold the values of orders.order_id"),
        ("faults=[reorder: {input: order}]", "orders"),
        ("traffic.from=orders.jsonl", "needs a file for each input"),
        ("traffic.script=[value: x]", "say which with `input: NAME`"),
    ],
)
def test_a_mistake_is_refused(paritydrill: Product, setting: str, message: str) -> None:
    assert message in drill(paritydrill, join_job(), [], "--dry-run", "--set", setting).expect(USAGE).stderr


def test_the_built_in_pipeline_refuses_a_query_by_name(paritydrill: Product) -> None:
    outcome = drill(paritydrill, {"contract": CONTRACT, "engine": "reference"}, [], *EMBEDDED)
    assert "cannot compute the metric paid_orders" in outcome.expect(USAGE).stderr
