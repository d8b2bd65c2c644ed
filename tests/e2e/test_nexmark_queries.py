"""The SQL of docs/nexmark.md, on a person, an auction and three bids whose rows are worked out by hand."""

import re

from product import PASS, ROOT

DAY, NOON = "2026-05-04", "2026-05-04T12:00:"
PERSON = {"id": 1, "name": "seller", "city": "Salem", "state": "OR", "joined": NOON + "00Z"}
AUCTION = {
    "id": 123,
    "item": "lamp",
    "seller": 1,
    "category": 10,
    "opened": NOON + "01Z",
    "expires": NOON + "20Z",
}
BID = {"auction": 123, "bidder": 7, "channel": "web", "url": "https://shop.test/a/b/c/item", "extra": "cocoa"}
BIDS = [
    BID | {"id": 1, "price": 50, "placed": NOON + "02Z", "channel": "app"},
    BID | {"id": 2, "price": 200, "placed": NOON + "03Z", "url": BID["url"] + "?channel_id=9"},
    BID | {"id": 3, "price": 80, "placed": NOON + "30Z"},
]
# For each query: how many rows it has, and its first, key and all.
EXPECTED = {
    "q0": (3, f"1 123 7 50 {NOON}02Z cocoa"),
    "q1": (3, "1 45.4"),
    "q2": (3, "123 200"),
    "q3": (1, "123 seller Salem OR"),
    "q4": (1, "10 200"),
    "q5": (10, f"{DAY}T11:59:54Z 123 2"),
    "q6": (1, "1 200"),
    "q7": (2, f"2 200 {NOON}10Z"),
    "q8": (1, f"1 {NOON}00Z seller"),
    "q9": (1, "123 2 200"),
    "q10": (3, f"1 50 {DAY} 12:00"),
    "q11": (2, f"7 {NOON}02Z {NOON}13Z 2"),
    "q13": (1, "1 50 mobile team"),
    "q14": (1, "2 181.6 day 2"),
    "q15": (1, f"{DAY} 3 2 1 1"),
    "q16": (2, f"app {DAY} 12:00 1 1"),
    "q17": (1, f"123 {DAY} 3 50 200 110 330"),
    "q18": (1, "7 123 80"),
    "q19": (3, "123 1 2"),
    "q20": (3, "1 50 lamp 1"),
    "q21": (2, "1 0"),
    "q22": (3, "1 a b c"),
}


def test_each_query_that_the_table_says_can_be_judged_gives_its_rows(paritydrill_fast):
    files = {"person": [PERSON], "auction": [AUCTION], "bid": BIDS}
    events = [
        word
        for name, own in files.items()
        for word in ("--events", f"{name}={paritydrill_fast.write(name, own)}")
    ]
    rows = {}
    for row in (
        paritydrill_fast("batch", ROOT / "fixtures/nexmark/all-queries.yaml", *events).expect(PASS).lines
    ):
        rows.setdefault(row["metric"], []).append(" ".join([*row["group"].values(), *row["values"].values()]))
    assert {name: (len(own), own[0]) for name, own in rows.items()} == EXPECTED
    assert re.findall(
        r"^\| (q\d+) \|[^|]*\| Yes", (ROOT / "docs/nexmark.md").read_text(), re.MULTILINE
    ) == list(EXPECTED)
