"""Failures to replay and shrink, each as a packet that lies alone in a folder."""

import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from product import FAIL, ROOT, Product
from sales import Cluster, query

FIXED = ("--set", "pipeline.defect=none")


def handed_over(product: Product, report: Any) -> Path:
    """The packet, copied to an empty folder. The run's own folder is gone."""
    source = Path(report["packet"])
    folder = product.folder / f"inbox-{source.parent.name}"
    folder.mkdir()
    shutil.copy(source, folder)
    shutil.rmtree(source.parent)
    return folder / source.name


def failing_run(product: Product, scenario: object, defect: str, events: int, *flags: object) -> Any:
    settings = ("--set", f"pipeline.defect={defect}", "--set", f"traffic.events={events}")
    return product.judge("run", scenario, *settings, *flags).expect(FAIL).report


def captured_pause(product: Product, kafka: str, events: int) -> Any:
    """The report of `reconcile` on topics where a partition fell silent, and its backlog was dropped."""
    cluster = Cluster(kafka)
    source, results = cluster.make_topic(4), cluster.make_topic(1)
    pipeline = {
        "contract": str(ROOT / "fixtures/receipts/contract.yaml"),
        "engine": "reference",
        "defect": "drop_late",
        "topics": {"input": source},
        "results": {"hourly_sales": {"topic": results}},
    }
    path = product.write("live.yaml", pipeline)
    flags = ("--pipeline", path, "--bootstrap", kafka, "--allow-topic", source)
    failing_run(product, "pause-partition", "drop_late", events, *flags)
    return product.judge("reconcile", path, "--bootstrap", kafka).expect(FAIL).report


def failures_of(report: Any) -> list[Any]:
    """Each failure's place, cause and events."""
    return [
        (each["window_start"], each["group"], each["cause"], sorted(each["event_ids"]))
        for each in report["findings"]
        if each["severity"] == "fail"
    ]


def fates_of(report: Any) -> Counter[str]:
    return Counter(each["fate"] for each in report["replay_findings"] if each["severity"] == "fail")


def logged(report: Any, phrase: str) -> set[str]:
    """The IDs that the built-in pipeline's own log names after this phrase."""
    lines = query(Path(report["packet"]), "SELECT line FROM logs WHERE source = 'pipeline'")
    return {name for (line,) in lines for name in re.findall(rf"{phrase} (\S+)", line)}
