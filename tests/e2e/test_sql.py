"""The contract as SQL, on DuckDB. tests/engines/test_spark_sql.py runs the same cases on Spark."""

import os
from pathlib import Path

import duckdb
import pytest

from product import PASS, USAGE, Product
from sql_cases import CASES, COUNT_AND_SUM, expect_batch_answer, random_case, rows_in

METRIC = {"name": "m", "window": "1h", "measures": COUNT_AND_SUM}


def on_duckdb(script: str, folder: Path) -> None:
    before = Path.cwd()
    os.chdir(folder)
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            database.execute(script)
    finally:
        os.chdir(before)


@pytest.mark.parametrize("seed", range(12))
def test_a_random_contract(paritydrill: Product, seed: int) -> None:
    expect_batch_answer(paritydrill, "duckdb", on_duckdb, random_case(seed))


@pytest.mark.parametrize("name", CASES)
def test_a_hard_case(paritydrill: Product, name: str) -> None:
    expect_batch_answer(paritydrill, "duckdb", on_duckdb, CASES[name])


def test_a_range_of_windows(paritydrill: Product) -> None:
    flags = ("--since", "2024-10-26T22:00:00Z", "--until", "2024-10-27T01:00:00Z")
    expect_batch_answer(paritydrill, "duckdb", on_duckdb, CASES["Berlin, autumn"], *flags)


def test_a_view_of_the_users_own_with_kafka_times(paritydrill: Product) -> None:
    metric = METRIC | {"window": {"size": "1h", "time": "processing"}}
    paritydrill.write("contract.yaml", {"events": {"time": "at"}, "metrics": [metric]})
    script = paritydrill("batch", "contract.yaml", "--sql", "duckdb").expect(PASS).stdout
    view = """CREATE VIEW records AS FROM (VALUES ('{"at": "2026-03-01", "price": 1.5}', 1, 7200001),
              ('{"at": "2026-03-02", "price": 2}', 2, 7200002), ('{"at"', 3, 0))
              t(value, arrival, kafka_ms);"""
    on_duckdb(f"{view}{script} COPY paritydrill_rejected TO 'rejected.jsonl';", paritydrill.folder)
    assert rows_in(paritydrill.folder / "m.jsonl") == [
        {"metric": "m", "window_start": "1970-01-01T02:00:00.000Z", "n": 2, "total": "3.5"}
    ]
    assert rows_in(paritydrill.folder / "rejected.jsonl") == [{"arrival": 3, "value": '{"at"'}]


def test_a_decimal_is_never_rounded(paritydrill: Product) -> None:
    paritydrill.write("contract.yaml", {"events": {"time": "at"}, "metrics": [METRIC]})
    paritydrill.write("events", [{"at": "2026-03-01", "price": "1.5e-18"}])
    script = paritydrill("batch", "contract.yaml", "--sql", "duckdb", "--events", "events").stdout
    with pytest.raises(duckdb.Error, match="price has more than the 18 decimal places"):
        on_duckdb(script, paritydrill.folder)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--sql", "sparc"], "spark"),
        (["--sql", "spark", "--set", "events.dedup={by: [id], within: 1h}"], "dedup.within"),
        (["--sql", "spark", "--set", "events.id='@key'"], "@key"),
        (["--sql", "spark", "--set", "events.id=a*b"], "a*b"),
        (["--sql", "spark", "--set", "events.id='@timestamp'", "--events", "x"], "kafka_ms"),
        (["--sql", "spark", "--sample", "10%"], "--sample"),
    ],
)
def test_what_sql_cannot_say_is_refused(paritydrill: Product, flags: list[str], words: str) -> None:
    paritydrill.write("contract.yaml", {"events": {"time": "at"}, "metrics": [METRIC]})
    outcome = paritydrill("batch", "contract.yaml", *flags).expect(USAGE)
    assert words in outcome.stderr
    assert outcome.stdout == ""
