"""A job with group.protocol=consumer, whose group the broker runs."""

from pathlib import Path
from typing import Any

from disruptions import SPAN, trial
from product import PASS, Product
from sales import job, query

SETTINGS = "group.protocol=consumer\ngroup.remote.assignor=uniform\n"


def drill(paritydrill: Product, kafka: str, *faults: Any) -> tuple[Any, list[int]]:
    """Gives the report, and how many partitions the job gained or lost at each change."""
    path = trial(paritydrill, job("joins", ready={"group": True}), *faults)
    flags = ("--bootstrap", kafka, "-F", paritydrill.write("client.properties", SETTINGS))
    report = paritydrill.judge("run", path, *flags).expect(PASS).report
    assert report["cells"]["compared"] > 0
    log = [line for (line,) in query(Path(report["packet"]), "SELECT line FROM logs ORDER BY rowid")]
    assert "protocol consumer" in log
    return report, [change for line in log if line.startswith("partitions ") if (change := int(line[11:]))]


def test_its_group_becomes_ready(paritydrill: Product, kafka: str) -> None:
    assert drill(paritydrill, kafka)[1] == [2]


def test_a_rebalance_takes_a_partition_and_gives_it_back(paritydrill: Product, kafka: str) -> None:
    report, changes = drill(paritydrill, kafka, {"rebalance": {**SPAN, "hold": "0s"}})
    assert report["faults"][0]["hits"] > 0
    # The classic protocol would take both partitions away.
    assert changes == [2, -1, 1]
