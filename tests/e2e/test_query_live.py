"""A join is reconciled from its topics on real Kafka."""

import json
import uuid

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewTopic

from auctions import INPUTS, JOIN, PARTITIONS, make_auctions, make_bids, named_events, partition_of
from product import FAIL, PASS


def test_a_join_passes_and_a_repeated_row_fails(paritydrill, kafka):
    topics = {name: f"{name}-{uuid.uuid4().hex}" for name in ("auctions", "bids", "rows")}
    admin = AdminClient({"bootstrap.servers": kafka})
    for created in admin.create_topics([NewTopic(name, PARTITIONS) for name in topics.values()]).values():
        created.result(120)
    producer = Producer({"bootstrap.servers": kafka, "enable.idempotence": True})

    def send(name, values):
        for value in values:
            producer.produce(topics[name], json.dumps(value), partition=partition_of(value))
        assert producer.flush(120) == 0

    auctions, bids = make_auctions(21), make_bids(1, 400)
    rows = JOIN.run(auctions, bids)
    send("auctions", auctions)
    send("bids", bids)
    send("rows", rows)
    pipeline = {
        "contract": {"inputs": INPUTS, "metrics": [{"name": "m"} | JOIN.metric]},
        "topics": {"input": {name: topics[name] for name in INPUTS}},
        "results": {"m": {"topic": topics["rows"], "mode": "append"}},
    }
    reconcile = ["reconcile", paritydrill.write("pipeline.yaml", pipeline), "--bootstrap", kafka]
    assert paritydrill.judge(*reconcile).expect(PASS).report["cells"]["compared"] == len(rows)
    send("rows", [rows[7]])
    assert named_events(paritydrill.judge(*reconcile).expect(FAIL).report) == {rows[7]["bid_id"]}
