"""Reconciling a join by SQL, beside the bare query."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
from timing import Cost, measure, medians
from trials import Bench, Row, require

JOIN = """from auctions a join bids b
          on b.auction_id = a.auction_id
          and b.bid_at between a.opened_at and a.opened_at + interval 60 second"""
QUERIES = {
    "a row for each bid": ("bid_id", f"select bid_id, a.auction_id, seller, price {JOIN}"),
    "added up by seller": (
        "seller",
        f"select seller, count(*) as bids, sum(price) as volume {JOIN} group by seller",
    ),
}
INPUTS = {
    "auctions": {"id": "auction_id", "time": "opened_at", "fields": {"seller": "string"}},
    "bids": {"id": "bid_id", "time": "bid_at", "fields": {"auction_id": "string", "price": "decimal"}},
}
COLUMNS = {
    "auctions": "{auction_id: 'varchar', opened_at: 'timestamptz', seller: 'varchar'}",
    "bids": "{bid_id: 'varchar', bid_at: 'timestamptz', auction_id: 'varchar', price: 'decimal(18, 2)'}",
}
BIDS_PER_AUCTION = 19


def write_events(folder: Path, count: int) -> dict[str, Path]:
    """An auction a second. Its bids come over the next 76 s, so a fifth of them are too late to join."""
    auctions = count // (BIDS_PER_AUCTION + 1)
    time = "strftime(timestamp '2026-03-01' + to_milliseconds({}), '%Y-%m-%dT%H:%M:%S.%gZ')"
    selects = {
        "auctions": f"""
            select 'a-' || range as auction_id, {time.format("range * 1000")} as opened_at,
              's-' || hash(range) % 1000 as seller, 'lot ' || range as title from range({auctions})""",
        "bids": f"""
            select 'b-' || range as bid_id, {time.format(f"range * 1000 // {BIDS_PER_AUCTION}")} as bid_at,
              'a-' || greatest(range // {BIDS_PER_AUCTION} - (hash(range) % 76)::bigint, 0) as auction_id,
              'p-' || hash(range + 1) % 50000 as bidder,
              (hash(range + 2) % 100000 / 100)::decimal(18, 2) as price from range({count - auctions})""",
    }
    paths = {name: folder / f"{name}-{count}.jsonl" for name in selects}
    for name, select in selects.items():
        if not paths[name].exists():
            duckdb.execute(f"copy ({select}) to '{paths[name]}' (format json, use_tmp_file true)")
    return paths


def measure_both(bench: Bench, count: int, key: str, sql: str) -> list[Cost]:
    files = write_events(bench.folder, count)
    contract = {"inputs": INPUTS, "metrics": [{"name": "m", "sql": sql, "key": [key]}]}
    pipeline = bench.write("join.yaml", {"contract": contract, "results": {"m": {"mode": "append"}}})
    rows = bench.folder / "joined.jsonl"
    measure([bench.binary, "validate", pipeline], bench.folder / "validated.txt")  # which fetches DuckDB
    program = max(Path.home().glob(".cache/paritydrill/duckdb-*/duckdb"), default=Path("duckdb"))
    views = "".join(
        f"create view {name} as from read_json('{path}', columns = {COLUMNS[name]});"
        for name, path in files.items()
    )
    events = [word for name, path in files.items() for word in ("--events", f"{name}={path}")]

    def reconcile() -> Cost:
        cost, (report,) = bench.judge("reconcile", pipeline, *events, "--results", rows)
        require(report["events"]["accepted"] == count, "reconcile did not read every event")
        return cost

    script = f"set TimeZone = 'UTC'; {views} copy ({sql}) to '{rows}' (format json)"
    return medians(
        bench.rounds, lambda: measure([program, "-c", script], bench.folder / "bare.txt"), reconcile
    )


def join(bench: Bench) -> Iterator[Row]:
    """A tenth of the events, and then all of them. The bare query's rows are the results, and must pass."""
    for name, (key, sql) in QUERIES.items():
        bare, ours = measure_both(bench, bench.count // 10, key, sql)
        yield Row(
            f"`reconcile`, a join by SQL, {name}",
            str(ours),
            f"the bare query: {bare}",
            f"{ours.seconds / bare.seconds:.1f} × the time",
        )
        _, tenfold = measure_both(bench, bench.count, key, sql)
        yield Row(
            "The same, ten times the events",
            str(tenfold),
            f"a tenth of them: {ours}",
            f"{tenfold.seconds / ours.seconds:.1f} × the time",
        )
