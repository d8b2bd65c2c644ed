"""How the values of a query's rows are read and compared."""

import json

import pytest

from dumps import as_kcat
from product import FAIL, INCONCLUSIVE, PASS, USAGE

NINE = 1_778_576_400  # 2026-05-12T09:00:00Z
EVENTS = [{"id": "a", "t": NINE}, {"id": "b", "t": NINE + 5}]
SECONDS = {"id": "id", "time": {"field": "t", "format": "epoch_s"}}
BERLIN = {"id": "id", "time": {"field": "t", "zone": "Europe/Berlin"}}
LOCAL = [{"id": "a", "t": "2026-05-12 11:00:00"}, {"id": "b", "t": "2026-05-12 11:00:05"}]
UTC = [{"id": "a", "t": "2026-05-12 09:00:00"}, {"id": "b", "t": "2026-05-12 09:00:05"}]
COPY = {"sql": "select * from events", "key": ["id"]}


def reconcile(product, metric, rows, layout=None, events=EVENTS, shape=SECONDS):
    contract = {"events": shape, "metrics": [{"name": "m", **metric}]}
    pipeline = product.write("pipeline.yaml", {"contract": contract, "results": {"m": layout or {}}})
    files = ("--events", product.write("events", events), "--results", product.write("results", rows))
    return product.judge("reconcile", pipeline, "--complete", *files)


def topic(*records):
    return as_kcat((key and key.encode(), row and json.dumps(row).encode()) for key, row in records)


def select(columns):
    return {"sql": f"select 1 k, {columns}", "key": ["k"]}


def one(**columns):
    return [{"k": 1, **columns}]


NAMES = select("'x' as name, {'name': 'x'} c")
FLOATS = select("'nan'::double a, '-inf'::double b, 1e300::double c, 'NaN \"NaN' s")
TIMES = select("time '09:03:00.5' clock, date '2026-05-12' d")
CANCELLED = select("0.1::double + 0.2::double - 0.3::double v, 1e-15::double p")
PAIRS = {"sql": "from (values (1.00, 5), (1.01, 1)) v(a, b)", "tolerance": {"a": 0.02, "b": 0.02}}
WORDS = {"sql": "from (values ('Total', 4), ('#x', null)) v(k, n)", "key": ["k"]}
CASES = {
    "a null struct is not the field beside it": (NAMES, one(name="x", c=None), FAIL),
    "nor is a struct that is left out": (NAMES, one(name="x"), USAGE),
    "nor a field that the query lacks": (select("{'name': 'x'} c"), one(name="x", c=None), FAIL),
    "a null struct has null members": (select("'x' as name, {'name': null} c"), one(name="x", c=None), PASS),
    "a member may be flattened": (select("{'name': 'x'} c"), one(name="x"), PASS),
    "a struct in a cell": (select("{'a': 1} s"), 'k,s\n1,"{""a"":1}"\n', PASS),
    "a struct as the key": (
        {"sql": "select {'a': 1, 'b': 2} s", "key": ["s"]},
        [{"s": {"a": 1, "b": 2}}],
        PASS,
    ),
    "floats that are no decimals": (FLOATS, one(a="NaN", b="-Infinity", c=1e300, s='NaN "NaN'), PASS),
    "the other infinity": (FLOATS, one(a="NaN", b="Infinity", c=1e300, s='NaN "NaN'), FAIL),
    "a sum that cancels": (CANCELLED, one(v=2.7755575615628914e-17, p=1e-15), PASS),
    "a number that is truly small": (CANCELLED, one(v=0, p=2e-15), FAIL),
    "a time of day, and a date as days": (TIMES, one(clock="09:03:00.500", d=20585), PASS),
    "a time of day as milliseconds": (TIMES, one(clock=32_580_500, d="2026-05-12"), PASS),
    "another day": (TIMES, one(clock="09:03:00.5", d=20586), FAIL),
    "an interval has no unit": (select("interval 1 second d"), one(d=1000), USAGE),
    "partners out of order": (PAIRS, [{"a": 1.01, "b": 5}, {"a": 1, "b": 1}], PASS),
    "one partner for two": (PAIRS, [{"a": 1.01, "b": 5}, {"a": 1, "b": 5}], FAIL),
    "keys that look like a footer": (WORDS, "k,n\nTotal,4\n#x,\n", PASS),
    "columns named as a dump's": (
        select("'t' topic, 0 \"partition\", 7 \"offset\", 'p' payload"),
        one(topic="t", partition=0, offset=7, payload="p"),
        PASS,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_value(paritydrill, name):
    metric, rows, code = CASES[name]
    reconcile(paritydrill, metric, rows).expect(code)


@pytest.mark.parametrize(
    ("shape", "events", "rows", "columns", "code"),
    [
        (SECONDS, EVENTS, EVENTS, {}, PASS),
        (SECONDS, EVENTS, UTC, {}, PASS),
        (SECONDS, EVENTS, LOCAL, {}, FAIL),
        (SECONDS, EVENTS, LOCAL, {"t": {"zone": "Europe/Berlin"}}, PASS),
        (BERLIN, LOCAL, LOCAL, {}, PASS),
        (BERLIN, LOCAL, [LOCAL[0], UTC[1]], {}, FAIL),
        (BERLIN, LOCAL, LOCAL, {"t": {"zone": "UTC"}}, FAIL),
        (BERLIN, LOCAL, EVENTS, {"t": {"field": "t", "format": "epoch_s"}}, PASS),
        (SECONDS, EVENTS, EVENTS, {"id": {"format": "epoch_s"}}, USAGE),
    ],
    ids=lambda _: "",
)
def test_the_format_of_a_time(paritydrill, shape, events, rows, columns, code):
    reconcile(paritydrill, COPY, rows, {"columns": columns}, events, shape).expect(code)


def test_times_in_epoch_seconds_get_a_hint(paritydrill_fast):
    outcome = reconcile(paritydrill_fast, COPY, EVENTS, events=LOCAL, shape=BERLIN).expect(USAGE)
    assert "results.m.columns: {t: {format: epoch_s}}" in outcome.stderr


def test_an_upsert_replaces_a_row_whose_key_is_null(paritydrill_fast):
    metric = {"sql": "select null::varchar k, count(*) n from events", "key": ["k"]}
    reconcile(paritydrill_fast, metric, [{"k": None, "n": 1}, {"n": 2}]).expect(PASS)
    reconcile(paritydrill_fast, metric, [{"k": None, "n": 2}, {"n": 1}]).expect(FAIL)


A, B, C = ({"id": name, "t": each["t"]} for name, each in zip("abc", [*UTC, UTC[0]], strict=True))
UPSERT = {"mode": "upsert"}


@pytest.mark.parametrize(
    ("records", "layout", "code"),
    [
        ([("1", A), ("2", C), ("2", A), ("1", B)], UPSERT, PASS),
        ([("1", A), ("1", B)], UPSERT, FAIL),
        ([("1", A), ("1", B)], {}, PASS),
        ([("1", C), ("1", A), ("2", B), ("3", B)], UPSERT, FAIL),
        ([(None, A | {"t": 0}), (None, B), (None, A), (None, B), (None, A)], {}, USAGE),
        ([(None, A), (None, B), (None, A)], UPSERT, PASS),
        ([(None, A | {"t": 0}), (None, B), (None, A)], {}, INCONCLUSIVE),
        ([*((None, A | {"t": n}) for n in range(3)), (None, B), (None, A)], {}, PASS),
    ],
    ids=[
        "by rank",
        "overwritten",
        "a join's keys",
        "under two keys",
        "no keys",
        "no keys, as stated",
        "one changed",
        "running",
    ],
)
def test_the_kafka_key_of_an_upsert(paritydrill, records, layout, code):
    outcome = reconcile(paritydrill, COPY, topic(*records), layout).expect(code)
    assert code != USAGE or "no Kafka key, repeats an earlier row" in outcome.stderr


@pytest.mark.parametrize(
    ("printed", "rows", "code"),
    [
        (one(t=NINE * 1000), one(t="2026-05-12T09:00:00Z"), PASS),
        (one(t=NINE * 1000), one(t="2026-05-12T09:00:01Z"), FAIL),
        ("k,b\n1,True\n", one(b=True), PASS),
        ('{"k": 1, "v": NaN}\n', one(v="nan"), PASS),
        ([{"k": "1.1", "n": 1}, {"k": "1.10", "n": 2}], [{"k": "1.10", "n": 2}, {"k": "1.1", "n": 1}], PASS),
        ('WARN native code\n{"k": 1}\n', one(), USAGE),
    ],
    ids=lambda _: "",
)
def test_what_a_command_prints(paritydrill, printed, rows, code):
    paritydrill.write("printed", printed)
    outcome = reconcile(paritydrill, {"command": "cat printed", "key": ["k"]}, rows).expect(code)
    assert code != USAGE or "its log to standard error" in outcome.stderr


@pytest.mark.parametrize(
    ("columns", "amounts", "words"),
    [
        ("x", ["1e-20", "12345678901234567890.5"], "no DECIMAL of 38 digits holds both"),
        ("x * x * x", ["0.30000000000000004"], "cast the field to DOUBLE"),
        ("y", ["1"], "declare others under `fields`"),
    ],
)
def test_a_refusal_says_what_to_do(paritydrill, columns, amounts, words):
    events = [{"id": x, "t": NINE, "x": x} for x in amounts]
    shape = SECONDS | {"fields": {"x": "decimal"}}
    outcome = reconcile(paritydrill, {"sql": f"select {columns} from events"}, one(), None, events, shape)
    assert words in outcome.expect(USAGE).stderr


@pytest.mark.parametrize(
    ("size", "label", "layout", "code"),
    [
        ("1mo", "2026-05", {}, PASS),
        ("1mo", "2026-04", {}, FAIL),
        ("1mo", "May 2026", {"window_start": {"format": "%b %Y"}}, PASS),
        ("1y", 2026, {}, PASS),
    ],
)
def test_the_label_of_a_calendar_window(paritydrill, size, label, layout, code):
    metric = {"window": {"size": size, "zone": "Europe/Berlin"}, "measures": {"n": "count"}}
    reconcile(paritydrill, metric, [{"window_start": label, "n": 2}], layout).expect(code)


def test_a_null_struct_in_a_group(paritydrill):
    metric = {"window": "1h", "group_by": ["name", "c.name"], "measures": {"n": "count"}}
    events = [each | {"name": "x", "c": None} for each in EVENTS]
    rows = [{"window_start": NINE * 1000, "name": "x", "c": None, "n": 2}]
    reconcile(paritydrill, metric, rows, None, events).expect(PASS)
