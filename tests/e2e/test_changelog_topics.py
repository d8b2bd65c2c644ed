"""A drill's event times are long past, and a broker would expire a changelog that is dated by them."""

import shlex
import sys

from checkpointing import checkpointing_job
from product import PASS, Product

SHOW_SETTINGS = """
import os
from confluent_kafka.admin import AdminClient, ConfigResource
admin = AdminClient({"bootstrap.servers": os.environ["PARITYDRILL_BOOTSTRAP"]})
topic = ConfigResource("topic", os.environ["PARITYDRILL_GROUP"] + "-changelog")
settings = admin.describe_configs([topic])[topic].result()
print(settings["cleanup.policy"].value, settings["retention.ms"].value)
"""


def test_a_changelog_keeps_its_records_and_stays_compacted(paritydrill: Product, kafka: str) -> None:
    show = shlex.join([sys.executable, str(paritydrill.write("show.py", SHOW_SETTINGS))])
    job = checkpointing_job(paritydrill, "CHANGELOG=1", checkpoint={"command": show})
    sale = {"id": "s1", "at": "2026-05-04T00:00:01Z", "till": "a", "amount": 2, "kind": "sale", "schema": 1}
    scenario = paritydrill.write("one.yaml", {"traffic": {"partitions": 1, "script": [{"value": sale}]}})
    report = paritydrill.judge("run", scenario, *job, "--bootstrap", kafka).expect(PASS).report
    assert report["checkpoints"][-1]["id"] == "compact,delete -1"
