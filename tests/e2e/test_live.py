"""`reconcile` on the live topics of real Kafka, with aborted transactions in them."""

import json
import random
import subprocess
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest
from confluent_kafka import Producer

from product import FAIL, PASS, USAGE, Outcome, Product
from sales import CONTRACT, Cluster, query

HOUR_MS = 3_600_000
START_MS = 1772323200000  # 2026-03-01T00:00:00Z
HOURS = 12
STORES = ["north", "south"]
EVENTS_AN_HOUR = 24
TAIL = 1000  # records in a row, on a partition, that --until reads past its time


@dataclass(frozen=True)
class Topics:
    cluster: Cluster
    events: str
    plain_events: str  # the committed ones with no transactions, one from a wrong clock, and a long tail
    results: dict[str, str]  # by what the pipeline that wrote them did
    lost_id: str
    aborted_ids: list[str]


def publish(cluster: Cluster, events: list[dict[str, Any]]) -> str:
    cells = defaultdict(list)
    for event in events:
        cells[event["at"] // HOUR_MS * HOUR_MS, event["store"]].append(Decimal(str(event["amount"])))
    topic = cluster.make_topic(2)
    producer = Producer({"bootstrap.servers": cluster.address})
    for (start, store), amounts in cells.items():
        row = {"window_start": start, "store": store, "sales": len(amounts), "revenue": str(sum(amounts))}
        producer.produce(topic, json.dumps(row), store, timestamp=start + HOUR_MS)
    assert producer.flush(60) == 0
    return topic


@pytest.fixture(scope="module")
def topics(kafka: str) -> Topics:
    """Each hour is one transaction. Within hour 3, and at the very end, another is aborted."""
    cluster = Cluster(kafka)
    topic = cluster.make_topic(2)
    producer = Producer({"bootstrap.servers": kafka, "transactional.id": topic})
    producer.init_transactions(120)
    chance = random.Random(5)

    def transact(prefix: str, hour: int, count: int, commit: bool) -> list[dict[str, Any]]:
        events = []
        producer.begin_transaction()
        for i in range(count):
            at = START_MS + hour * HOUR_MS + i * HOUR_MS // count
            amount = chance.randrange(100, 10**7) / 100
            events.append({"id": f"{prefix}-{hour}-{i}", "at": at, "store": STORES[i % 2], "amount": amount})
            producer.produce(topic, json.dumps(events[-1]), partition=i % 2, timestamp=at)
        assert producer.flush(60) == 0
        (producer.commit_transaction if commit else producer.abort_transaction)(60)
        return events

    committed, aborted = [], []
    for hour in range(HOURS):
        if hour == 3:
            aborted = transact("aborted", hour, 4, commit=False)
        committed += transact("sale", hour, EVENTS_AN_HOUR, commit=True)
    transact("last", HOURS, 2, commit=False)
    lost = committed[6 * EVENTS_AN_HOUR + 9]
    results = {
        "sound": publish(cluster, committed),
        "loses one": publish(cluster, [event for event in committed if event is not lost]),
        "reads uncommitted": publish(cluster, committed + aborted),
    }
    plain = cluster.make_topic(2)
    producer = Producer({"bootstrap.servers": kafka})
    # It takes the place of the event of 04:10.
    ahead = {**committed[-1], "id": "from-a-wrong-clock"}
    tail = [{**committed[-1], "id": f"tail-{i}"} for i in range(2 * TAIL)]
    for i, event in enumerate([*committed[:100], ahead, *committed[101:], *tail]):
        producer.produce(plain, json.dumps(event), partition=i % 2, timestamp=event["at"])
    assert producer.flush(60) == 0
    return Topics(cluster, topic, plain, results, lost["id"], [event["id"] for event in aborted])


def pipeline(paritydrill: Product, topics: Topics, manner: str) -> Path:
    content = {
        "contract": CONTRACT,
        "group": f"group-of-{topics.events}",
        "drain": {"settle": "100ms"},
        "topics": {"input": topics.events},
        "results": {"hourly_sales": {"topic": topics.results[manner]}},
    }
    return paritydrill.write("pipeline.yaml", content)


def reconcile(paritydrill: Product, topics: Topics, manner: str, *flags: str) -> Outcome:
    path = pipeline(paritydrill, topics, manner)
    return paritydrill.judge("reconcile", path, "--bootstrap", topics.cluster.address, *flags)


def test_only_committed_records_count_and_nothing_is_written(paritydrill: Product, topics: Topics) -> None:
    cluster = topics.cluster
    before = cluster.topics(), cluster.groups(), cluster.count_offsets(topics.events)
    report = reconcile(paritydrill, topics, "sound").expect(PASS).report
    assert report["events"]["read"] == HOURS * EVENTS_AN_HOUR
    assert report["cells"]["compared"] == (HOURS - 1) * len(STORES)
    assert (cluster.topics(), cluster.groups(), cluster.count_offsets(topics.events)) == before


def test_live_topics_and_their_dumps_give_the_same_findings(paritydrill: Product, topics: Topics) -> None:
    def dump(topic: str) -> Path:
        command = ["kcat", "-b", topics.cluster.address, "-C", "-t", topic, "-e", "-q", "-J"]
        return paritydrill.write(topic, subprocess.check_output(command, timeout=120))

    live = reconcile(paritydrill, topics, "loses one").expect(FAIL).report
    files = ["--events", dump(topics.events), "--results", dump(topics.results["loses one"])]
    dumped = paritydrill.judge("reconcile", pipeline(paritydrill, topics, "loses one"), *files).report
    assert [finding["event_ids"] for finding in live["findings"]] == [[topics.lost_id]]
    for part in ("verdict", "events", "cells", "findings"):
        assert live[part] == dumped[part]


def test_aborted_records_that_were_counted_are_named(paritydrill: Product, topics: Topics) -> None:
    findings = reconcile(paritydrill, topics, "reads uncommitted").expect(FAIL).report["findings"]
    assert {finding["cause"] for finding in findings} == {"aborted_counted"}
    assert sorted(name for finding in findings for name in finding["event_ids"]) == topics.aborted_ids


def test_since_and_until_read_only_around_their_windows(paritydrill: Product, topics: Topics) -> None:
    span = ["--since", "2026-03-01T05:00:00Z", "--until", "2026-03-01T07:00:00Z"]
    # A transaction's marker is stamped with the present, and would draw the start back to the first one.
    plain = ["--set", f"topics.input={topics.plain_events}"]
    report = reconcile(paritydrill, topics, "loses one", *span, *plain).expect(FAIL).report
    assert (report["cells"]["compared"], report["cells"]["mismatched"]) == (2 * len(STORES), 1)
    # From a window and a lateness before, 03:55, to two of each after, 09:10, and then each tail.
    times = [i * HOUR_MS // EVENTS_AN_HOUR for i in range(HOURS * EVENTS_AN_HOUR)]
    within = sum(235 * 60_000 <= time <= 550 * 60_000 for time in times)
    assert report["events"]["read"] == within + 2 * TAIL
    assert query(paritydrill.folder / report["packet"], "SELECT DISTINCT whole FROM partitions") == [(0,)]


@pytest.mark.parametrize(
    ("override", "told"),
    [
        ("topics.input=null", "topics.input"),
        ("results.hourly_sales.topic=null", "results.hourly_sales.topic"),
        ("topics.late=no-such-topic", "no-such-topic"),
    ],
)
def test_a_missing_topic_is_named(paritydrill: Product, topics: Topics, override: str, told: str) -> None:
    assert told in reconcile(paritydrill, topics, "sound", "--set", override).expect(USAGE).stderr
    assert "no-such-topic" not in topics.cluster.topics()
