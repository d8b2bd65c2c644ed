"""What the shape of the events or of the contract costs: varied JSON, many metrics, overlapping windows."""

import json
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import workload
import yaml
from timing import medians
from trials import CONTRACT, Bench, Row, require, speed

KEPT = """
create table kept as select * from (
  select * from read_json('{path}', format = 'newline_delimited', columns = {{
    receipt_id: 'varchar', occurred_at: 'timestamp', store: 'varchar', type: 'varchar',
    amount: 'decimal(18, 2)', revision: 'integer', schema_version: 'integer', channel: 'varchar'}})
  qualify row_number() over (partition by receipt_id order by revision desc) = 1)
where type in ('sale', 'refund')
"""

BY_HOURS = """
select time_bucket(interval {hours} hour, occurred_at) as start, {group}, count(*), sum(amount)
from kept where amount >= {least} group by all
"""

HOPPING = """
with minutes as (
  select date_trunc('minute', occurred_at) as start, store, count(*) as n, sum(amount) as total
  from kept group by all),
starts as (
  select unnest(generate_series(min(start) - interval 1 day, max(start), interval 1 minute)) as start
  from minutes)
select start, store, sum(n) over day as receipts, sum(total) over day
from starts cross join (select distinct store from minutes) left join minutes using (start, store)
window day as (partition by store order by start rows between current row and 1439 following)
qualify receipts > 0
"""


def varied(bench: Bench) -> Iterator[Row]:
    events = workload.varied_file(bench.events)
    peer, ours = medians(bench.rounds, lambda: bench.duckdb(events), lambda: bench.batch(events))
    bench.require_equal_answers()
    yield Row(
        "`batch`, with varying order, escapes and nested objects",
        str(ours),
        f"DuckDB: {peer}",
        speed(ours, peer),
    )


def contract_with(bench: Bench, name: str, metrics: list[dict[str, Any]]) -> Path:
    events = yaml.safe_load(CONTRACT.read_text())["events"]
    measures = {"receipts": "count", "revenue": {"sum": "amount"}}
    return bench.write(name, {"events": events, "metrics": [m | {"measures": measures} for m in metrics]})


def require_cells(bench: Bench, database: duckdb.DuckDBPyConnection, queries: dict[str, str]) -> None:
    """For each metric, a query that gives each cell's start, group, count and sum."""
    ours: dict[str, set[tuple[Any, ...]]] = {name: set() for name in queries}
    with (bench.folder / "ours.jsonl").open() as lines:
        for cell in map(json.loads, lines):
            figures = int(cell["values"]["receipts"]), Decimal(cell["values"]["revenue"])
            ours[cell["metric"]].add((cell["window_start"], *cell["group"].values(), *figures))
    for name, query in queries.items():
        theirs = database.execute(
            f"select * replace (strftime(start, '%Y-%m-%dT%H:%M:%SZ') as start) from ({query})"
        )
        require(ours[name] == set(theirs.fetchall()), f"batch and DuckDB disagree on {name}")


def metrics(bench: Bench) -> Iterator[Row]:
    """A fifth of the events. The six metrics differ in window and group; the sixty, in a filter too."""
    events = workload.events_file(bench.folder, bench.count // 5)
    shapes = [(hours, group) for hours in (1, 6) for group in ("store", "type", "channel")]
    all_metrics, queries = [], {}
    for least in range(10):
        for hours, group in shapes:
            name = f"by_{group}_{hours}h_from_{least}"
            all_metrics.append(
                {
                    "name": name,
                    "window": f"{hours}h",
                    "group_by": [group],
                    "where": {"amount": {"min": least}},
                }
            )
            queries[name] = BY_HOURS.format(hours=hours, group=group, least=least)
    six, sixty = contract_with(bench, "6.yaml", all_metrics[:6]), contract_with(bench, "60.yaml", all_metrics)
    few, many = medians(bench.rounds, lambda: bench.batch(events, six), lambda: bench.batch(events, sixty))
    with duckdb.connect() as database:
        database.execute("set enable_progress_bar = false;" + KEPT.format(path=events))
        require_cells(bench, database, queries)
    yield Row(
        "`batch` of 60 metrics, a fifth of the events",
        f"{many.cpu_seconds:.2f} CPU s",
        f"6 metrics: {few.cpu_seconds:.2f} CPU s",
        f"{many.cpu_seconds / few.cpu_seconds:.1f} × the CPU",
    )


def hopping(bench: Bench) -> Iterator[Row]:
    """On a day of events, windows of a day that begin each minute have twice the cells of a minute's."""
    events = bench.events
    windows = {"tumbling": {"size": "1m"}, "hopping": {"size": "1d", "every": "1m"}}
    contracts = [
        contract_with(bench, f"{name}.yaml", [{"name": name, "window": window, "group_by": ["store"]}])
        for name, window in windows.items()
    ]
    tumbling, ours = medians(
        bench.rounds, lambda: bench.batch(events, contracts[0]), lambda: bench.batch(events, contracts[1])
    )
    with duckdb.connect() as database:
        database.execute("set enable_progress_bar = false;" + KEPT.format(path=events))
        require_cells(bench, database, {"hopping": HOPPING})
    yield Row(
        "`batch`, a day's windows that begin each minute",
        str(ours),
        f"a minute's windows, with half the cells: {tumbling}",
        f"{ours.seconds / tumbling.seconds:.2f} × the time",
    )


TRIALS = {trial.__name__: trial for trial in (varied, metrics, hopping)}
