"""The same events on 4 partitions and on 1,024."""

from collections.abc import Iterator
from pathlib import Path

import duckdb
import workload
from timing import Cost, medians
from trials import CONTRACT, Bench, Row, require

FEW, MANY = 4, 1024

# As `kcat -J` prints a topic, a partition at a time. A receipt's ID picks its partition.
DUMP = """
copy (
  with lines as (
    select row_number() over () as line, column0 as payload, hash(column0[16:33]) % {partitions} as partition
    from read_csv('{lines}', header = false, quote = '', delim = '\t'))
  select 't' as topic, partition, row_number() over (partition by partition order by line) - 1 as "offset",
    'create' as tstype, 1772323220000 + line * 86380000 // {count} as ts, 1 as broker, null as key, payload
  from lines order by partition, line
) to '{path}' (format json, use_tmp_file true)
"""


def dump_file(folder: Path, count: int, partitions: int) -> Path:
    lines = workload.events_file(folder, count)
    path = lines.with_suffix(f".{partitions}.kcat")
    if not path.exists():
        sql = DUMP.format(lines=lines, count=count, partitions=partitions, path=path)
        duckdb.execute("set enable_progress_bar = false;" + sql)
    return path


def compared(work: str, few: Cost, many: Cost) -> Row:
    return Row(work, str(many), f"{FEW} partitions: {few}", f"{many.seconds / few.seconds:.2f} × the time")


def partitions(bench: Bench) -> Iterator[Row]:
    """A fifth of the events. Each answer is compared with DuckDB's, from the plain lines."""
    count = bench.count // 5
    few, many = (dump_file(bench.folder, count, each) for each in (FEW, MANY))
    bench.duckdb(workload.events_file(bench.folder, count))
    pipeline = bench.write("partitions.yaml", {"contract": str(CONTRACT)})

    def batch(dump: Path) -> Cost:
        cost = bench.batch(dump)
        bench.require_equal_answers()
        return cost

    def reconcile(dump: Path) -> Cost:
        results = ("--results", bench.folder / "duckdb.csv", "--complete")
        cost, (report,) = bench.judge("reconcile", pipeline, "--events", dump, *results)
        require(report["events"]["read"] == count, "reconcile did not read every event")
        return cost

    def drill(width: int) -> Cost:
        return bench.judge("run", "baseline", "--set", f"traffic.partitions={width}")[0]

    yield compared(
        f"`batch` on a dump of {MANY:,} partitions, a fifth of the events",
        *medians(bench.rounds, lambda: batch(few), lambda: batch(many)),
    )
    yield compared(
        "`reconcile` on the same", *medians(bench.rounds, lambda: reconcile(few), lambda: reconcile(many))
    )
    yield compared(
        f"The `baseline` drill on {MANY:,} partitions, embedded",
        *medians(bench.rounds, lambda: drill(FEW), lambda: drill(MANY)),
    )
