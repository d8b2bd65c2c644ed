"""Auctions and their bids as Kafka dumps, and four jobs over them written in plain Python."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from product import Outcome, Product

Row = dict[str, Any]
START_MS = 1_777_852_800_000
GAP_MS = 15_000
PARTITIONS = 4

INPUTS = {
    "auctions": {
        "id": "auction_id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"seller": "string"},
    },
    "bids": {
        "id": "bid_id",
        "time": {"field": "at", "format": "epoch_ms"},
        "fields": {"auction_id": "string", "bidder": "string", "price": "decimal"},
    },
}


def make_auctions(count: int) -> list[Row]:
    return [{"auction_id": f"a-{n}", "seller": f"s-{n % 7}", "at": START_MS + n * 4000} for n in range(count)]


def make_bids(seed: int, count: int) -> list[Row]:
    """Five a second, on one of the twenty newest auctions. Prices are log-normal."""
    draw = random.Random(seed)
    return [
        {
            "bid_id": f"b-{n}",
            "auction_id": f"a-{max(n // 20 - draw.randrange(20), 0)}",
            "bidder": f"p-{draw.randrange(40)}",
            "price": f"{draw.lognormvariate(4, 1):.2f}",
            "at": START_MS + n * 200,
        }
        for n in range(count)
    ]


def partition_of(event: Row) -> int:
    return int(event["auction_id"][2:]) % PARTITIONS


def as_dump(events: Iterable[Row], first_offset: int = 0) -> list[Row]:
    """As `kcat -J` prints them."""
    offsets: dict[int, int] = defaultdict(lambda: first_offset)
    records = []
    for event in events:
        partition = partition_of(event)
        records.append(
            {
                "topic": "t",
                "partition": partition,
                "offset": offsets[partition],
                "ts": event["at"],
                "key": None,
                "payload": json.dumps(event),
            }
        )
        offsets[partition] += 1
    return records


def run_map(_: list[Row], bids: list[Row]) -> list[Row]:
    return [
        {"bid_id": bid["bid_id"], "net": str(Decimal(bid["price"]) * Decimal("0.9"))}
        for bid in bids
        if Decimal(bid["price"]) >= 30
    ]


def run_join(auctions: list[Row], bids: list[Row]) -> list[Row]:
    by_id = defaultdict(list)
    for auction in auctions:
        by_id[auction["auction_id"]].append(auction)
    return [
        {"bid_id": bid["bid_id"], "auction_id": bid["auction_id"], "seller": auction["seller"]}
        for bid in bids
        for auction in by_id[bid["auction_id"]]
        if 0 <= bid["at"] - auction["at"] <= 60_000
    ]


def run_sessions(_: list[Row], bids: list[Row]) -> list[Row]:
    sessions: list[Row] = []
    latest: dict[str, Row] = {}
    for bid in sorted(bids, key=lambda bid: bid["at"]):
        session = latest.get(bid["bidder"])
        if session is None or bid["at"] > session["ends"]:
            session = latest[bid["bidder"]] = {
                "bidder": bid["bidder"],
                "begins": bid["at"],
                "bids": 0,
                "volume": "0",
            }
            sessions.append(session)
        session.update(
            ends=bid["at"] + GAP_MS,
            bids=session["bids"] + 1,
            volume=str(Decimal(session["volume"]) + Decimal(bid["price"])),
        )
    return sessions


def run_total(_: list[Row], bids: list[Row]) -> list[Row]:
    prices = defaultdict(list)
    for bid in bids:
        prices[bid["bidder"]].append(Decimal(bid["price"]))
    return [{"bidder": bidder, "bids": len(own), "volume": str(sum(own))} for bidder, own in prices.items()]


@dataclass(frozen=True)
class Job:
    metric: Row
    run: Callable[[list[Row], list[Row]], list[Row]]


MAP = Job(
    {"sql": "select bid_id, price * 0.9 as net from bids where price >= 30", "key": ["bid_id"]}, run_map
)
JOIN = Job(
    {
        "sql": "select bid_id, a.auction_id, seller from auctions a join bids b"
        ' on b.auction_id = a.auction_id and b."at" between a."at" and a."at" + interval 60 second',
        "key": ["bid_id"],
    },
    run_join,
)
SESSIONS = Job(
    {
        "sql": """
            with marked as (
              select *, ("at" > lag("at") over (partition by bidder order by "at") + interval 15 second)
                is true as opens
              from bids
            ), numbered as (
              select *, sum(opens::integer) over (partition by bidder order by "at") as nth from marked
            )
            select bidder, min("at") as begins, max("at") + interval 15 second as ends,
              count(*) as bids, sum(price) as volume
            from numbered group by bidder, nth""",
        "key": ["bidder", "begins"],
    },
    run_sessions,
)
TOTAL = Job(
    {
        "sql": "select bidder, count(*) as bids, sum(price) as volume from bids group by bidder",
        "key": ["bidder"],
    },
    run_total,
)
JOBS = {"map": MAP, "join": JOIN, "sessions": SESSIONS, "total": TOTAL}


def reconcile(
    paritydrill: Product,
    metric: Row,
    bids: list[Row],
    rows: list[Row] | str | bytes,
    *arguments: object,
    layout: Mapping[str, Any] = {"mode": "append"},
    inputs: Mapping[str, Row] = {},
    first_offset: int = 0,
    env: Mapping[str, str] = {},
) -> Outcome:
    """`inputs` has keys to add to each input's definition."""
    definitions = {name: own | inputs.get(name, {}) for name, own in INPUTS.items()}
    paritydrill.write("contract.yaml", {"inputs": definitions, "metrics": [{"name": "m"} | metric]})
    paritydrill.write(
        "pipeline.yaml", {"pipeline": "job", "contract": "contract.yaml", "results": {"m": dict(layout)}}
    )
    paritydrill.write("auctions.jsonl", as_dump(make_auctions(len(bids) // 20 + 1)))
    paritydrill.write("bids.jsonl", as_dump(bids, first_offset))
    paritydrill.write("rows.txt", rows)
    events = ["--events", "auctions=auctions.jsonl", "--events", "bids=bids.jsonl"]
    return paritydrill.judge(
        "reconcile", "pipeline.yaml", *events, "--results", "rows.txt", *arguments, env=env
    )


def named_events(report: Row) -> set[str]:
    """Those that the findings are sure of."""
    return {
        name
        for finding in report["findings"]
        if finding["evidence"] in ("exact", "proven")
        for name in finding["event_ids"]
    }


def plant_runs(paritydrill: Product, job: Job, seeds: Iterable[int], count: int) -> dict[str, int]:
    """Loses or repeats a run of 5 to 60 offsets for each seed, and counts how it is named."""
    tally = {"exact": 0, "unnamed": 0, "wrong": 0}
    for seed in seeds:
        draw = random.Random(seed)
        bids, auctions = make_bids(seed, count), make_auctions(count // 20 + 1)
        partition = draw.randrange(PARTITIONS)
        lane = [bid for bid in bids if partition_of(bid) == partition]
        length = draw.randint(5, 60)
        first = draw.randrange(len(lane) - length)
        run = lane[first : first + length]

        def rows_with(
            faulty: list[Row],
            bids: list[Row] = bids,
            auctions: list[Row] = auctions,
            is_lost: bool = seed % 2 == 0,
        ) -> list[Row]:
            names = {bid["bid_id"] for bid in faulty}
            return job.run(
                auctions, [bid for bid in bids if bid["bid_id"] not in names] if is_lost else bids + faulty
            )

        rows = rows_with(run)
        matter = {
            bid["bid_id"] for bid in run if rows_with([other for other in run if other is not bid]) != rows
        }
        outcome = reconcile(paritydrill, job.metric, bids, rows)
        assert outcome.code == (1 if matter else 0), f"seed {seed}: {outcome}"
        named = named_events(outcome.report)
        causes = {
            finding["cause"] for finding in outcome.report["findings"] if finding["evidence"] == "exact"
        }
        allowed = (
            {"events_lost", "events_missing"} if seed % 2 == 0 else {"events_reprocessed", "repeated_row"}
        )
        tally["exact" if named == matter and causes <= allowed else "wrong" if named else "unnamed"] += 1
    return tally
