"""One of three real brokers is killed in a drill."""

import re
from pathlib import Path

from product import PASS, Product
from sales import query


def test_killing_one_of_three_brokers_loses_nothing(paritydrill_fast: Product) -> None:
    scratch = paritydrill_fast.folder / "scratch"
    scratch.mkdir()
    arguments = ("run", "broker-outage", "--cluster", "local", "--set", "traffic.events=6000")
    report = paritydrill_fast.judge(*arguments, env={"TMPDIR": str(scratch)}, timeout=900).expect(PASS).report
    assert report["findings"] == []
    assert report["cells"]["compared"] > 0
    assert report["faults"][0]["hits"] > 0
    packet = Path(report["packet"])
    sends = dict(query(packet, "SELECT name, value FROM meta WHERE name LIKE 'sends.%'"))
    assert (int(sends["sends.failed"]), int(sends["sends.unknown"])) == (0, 0)
    assert report["events"]["read"] >= int(sends["sends.acknowledged"]) > 6000
    notes = "\n".join(line for (line,) in query(packet, "SELECT line FROM logs WHERE source = 'harness'"))
    assert re.search(r"broker (\d) was killed, and broker (?!\1)\d took partition 0 over", notes)
    assert list(scratch.iterdir()) == []
