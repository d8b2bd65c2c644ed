"""The contract as SQL, on Spark in local mode."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from pyspark.sql import SparkSession

from product import Product
from sql_cases import CASES, Engine, expect_batch_answer, random_case

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e


@pytest.fixture(scope="module")
def on_spark(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Engine]:
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        # Several splits of one file, so that the order of arrival is tested across them.
        "spark.sql.files.maxPartitionBytes": "50000",
    }
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()

    def run(script: str, folder: Path) -> None:
        for statement in re.split(r";\n", script.replace("DIRECTORY '", f"DIRECTORY '{folder}/"))[:-1]:
            spark.sql(statement).collect()

    yield run
    spark.stop()


@pytest.mark.parametrize("seed", range(6))
def test_a_random_contract(paritydrill: Product, on_spark: Engine, seed: int) -> None:
    expect_batch_answer(paritydrill, "spark", on_spark, random_case(seed))


@pytest.mark.parametrize("name", CASES)
def test_a_hard_case(paritydrill: Product, on_spark: Engine, name: str) -> None:
    expect_batch_answer(paritydrill, "spark", on_spark, CASES[name])
