"""A day of receipts, made by DuckDB so that our own generator has no part in what we are measured on."""

import json
import subprocess
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import fastavro
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Lines of about 171 bytes; 400 stores; up to 20 s of disorder; 4% heartbeats. One line in a hundred repeats
# an earlier one, and one in a hundred corrects one.
EVENTS = """
copy (
  with lines as (
    select case when n % 50 = 49 and n > 1000 then n - 1 - hash(n) % 20 * 50 else n::ubigint end::bigint as e,
           n % 100 = 99 and n > 1000 as corrects
    from range({count}) lines(n))
  select printf('{{"receipt_id":"r-%016x","occurred_at":"%s","store":"s-%03d","type":"%s","amount":%s,'
                || '"revision":%d,"schema_version":%d,"channel":"%s"}}',
    (hash(e) >> 1)::bigint,
    strftime(epoch_ms(1772323220000 + e * 86380000 // {count} - (hash(e, 1) % 20000)::bigint),
             '%Y-%m-%dT%H:%M:%S.%gZ'),
    (hash(e, 2) % 400)::int,
    case when hash(e, 3) % 100 < 4 then 'heartbeat' when hash(e, 3) % 100 < 10 then 'refund' else 'sale' end,
    ((50 + hash(e, 4, corrects) % 89950)::decimal(9, 0) * 0.01)::text,
    1 + corrects::int,
    1 + (hash(e, 5) % 2)::int,
    ['app', 'web', 'till'][1 + (hash(e, 6) % 3)::int])
  from lines
) to '{path}' (format csv, header false, quote '', delimiter '\t')
"""

# The receipts contract, as a user of DuckDB would write it.
QUERY = """
select date_trunc('hour', occurred_at) as window_start, store, count(*) as receipts, sum(amount) as revenue
from (
  select * from read_json('{path}', format = 'newline_delimited', columns = {{
    receipt_id: 'varchar', occurred_at: 'timestamp', store: 'varchar', type: 'varchar',
    amount: 'decimal(18, 2)', revision: 'integer', schema_version: 'integer'}})
  where schema_version in (1, 2)
  qualify row_number() over (partition by receipt_id order by revision desc) = 1)
where type in ('sale', 'refund') group by all
"""

# Ten sales, spread over the day.
LOST = """
select receipt_id from read_json('{path}', columns = {{receipt_id: 'varchar', type: 'varchar'}})
where type = 'sale' order by hash(receipt_id) limit 10
"""


def events_file(folder: Path, count: int) -> Path:
    """Made on first use, and kept."""
    path = folder / f"receipts-{count}.jsonl"
    if not path.exists():
        draft = path.with_suffix(".new")
        duckdb.execute("set enable_progress_bar = false;" + EVENTS.format(count=count, path=draft))
        draft.rename(path)
    return path


# Each line has its members in an order of its own, a nested object with a list, and escapes in a string that
# is read (\u002d is a hyphen) and in one that is not.
VARIED = r"""
copy (
  select '{{' || list_aggregate(
    list_transform(list_sort(list_transform(members, lambda m: (hash(m, line), m))), lambda m: m[2]),
    'string_agg', ',') || '}}'
  from (
    select line, string_split(replace(trim(line, '{{}}'), '"s-', '"s\u002d'), ',') || [
      '"till":{{"number":' || hash(line) % 12 || ',"staff":{{"shift":"late","roles":["cashier","lead"]}}}}',
      '"note":"said \"thanks\"\ncaf\u00e9 ' || hash(line, 1) % 1000 || '"'] as members
    from read_csv('{source}', columns = {{line: 'varchar'}}, header = false, quote = '', delim = '\t'))
) to '{path}' (format csv, header false, quote '', delimiter '\t')
"""


def varied_file(events: Path) -> Path:
    path = events.with_suffix(".varied.jsonl")
    if not path.exists():
        draft = path.with_suffix(".new")
        duckdb.execute("set enable_progress_bar = false;" + VARIED.format(source=events, path=draft))
        draft.rename(path)
    return path


def published_file(events: Path) -> tuple[Path, set[str]]:
    """A pipeline's results that lack one receipt in each of ten cells, and those receipts' IDs."""
    path = events.with_suffix(".published.csv")
    picked = duckdb.execute(LOST.format(path=events)).fetchall()
    lost = {receipt for (receipt,) in picked}
    if not path.exists():
        query = QUERY.format(path=events).replace("group by", f"and receipt_id not in {tuple(lost)} group by")
        duckdb.execute(f"set enable_progress_bar = false; copy ({query}) to '{path}'")
    return path, lost


AVRO_TYPES = {
    "receipt_id": "string",
    "occurred_at": {"type": "long", "logicalType": "timestamp-millis"},
    "store": "string",
    "type": {"type": "enum", "name": "Type", "symbols": ["sale", "refund", "heartbeat"]},
    "amount": {"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
    "revision": "int",
    "schema_version": "int",
    "channel": ["null", "string"],
}


def avro_file(lines: Path) -> Path:
    """The same events, as fastavro writes them."""
    path = lines.with_suffix(".avro")
    if not path.exists():
        schema = {
            "type": "record",
            "name": "Receipt",
            "fields": [{"name": n, "type": t} for n, t in AVRO_TYPES.items()],
        }
        with lines.open() as source, path.with_suffix(".new").open("wb") as out:
            events = (json.loads(line, parse_float=Decimal) for line in source)
            timed = (
                {**e, "occurred_at": datetime.fromisoformat(e["occurred_at"][:-1] + "+00:00")} for e in events
            )
            fastavro.writer(out, schema, timed)
        path.with_suffix(".new").rename(path)
    return path


PROTO = """syntax = "proto3";
import "google/protobuf/timestamp.proto";
message Receipt {
  enum Type { sale = 0; refund = 1; heartbeat = 2; }
  string receipt_id = 1;
  google.protobuf.Timestamp occurred_at = 2;
  string store = 3;
  Type type = 4;
  double amount = 5;
  int32 revision = 6;
  int32 schema_version = 7;
  string channel = 8;
}
"""


def protobuf_contract(folder: Path, contract: Path) -> Path:
    """The same contract for Protobuf, beside its descriptor set."""
    (folder / "receipt.proto").write_text(PROTO)
    subprocess.run(["protoc", "--include_imports", "-oreceipt.desc", "receipt.proto"], cwd=folder, check=True)
    changed = yaml.safe_load(contract.read_text())
    changed["events"]["proto"] = "receipt.desc"
    (folder / "protobuf.yaml").write_text(yaml.safe_dump(changed, sort_keys=False))
    return folder / "protobuf.yaml"


def kcat_files(lines: Path) -> tuple[Path, Path]:
    """The same events as dumps of JSON and of framed Protobuf, once protobuf_contract has run."""
    paths = lines.with_suffix(".json.kcat"), lines.with_suffix(".protobuf.kcat")
    if paths[1].exists():
        return paths
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(
        lines.with_name("receipt.desc").read_bytes()
    ).file:
        pool.Add(file)
    receipt = message_factory.GetMessageClass(pool.FindMessageTypeByName("Receipt"))
    draft = lines.with_suffix(".new")
    with lines.open() as source, paths[0].open("wb") as as_json, draft.open("wb") as as_protobuf:
        for offset, line in enumerate(source):
            event = json.loads(line)
            event["occurred_at"] = datetime.fromisoformat(event["occurred_at"][:-1] + "+00:00")
            framed = b"\0\0\0\0\1\0" + receipt(**event).SerializeToString()
            for out, payload in ((as_json, line.rstrip()), (as_protobuf, framed.decode("latin-1"))):
                record = {"topic": "t", "partition": 0, "offset": offset, "key": None, "payload": payload}
                out.write(
                    json.dumps(record, ensure_ascii=False, separators=(",", ":")).encode("latin-1") + b"\n"
                )
    draft.rename(paths[1])
    return paths
