"""A Spark job in local mode as a metric's `command`."""

import sys

from auctions import JOIN, make_auctions, make_bids, named_events, reconcile
from product import FAIL, PASS

pytest_plugins = ["conftest"]  # the fixtures of tests/e2e

JOB = """
import os
from pyspark.sql import SparkSession

settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
settings["spark.ui.enabled"] = "false"
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
for name in "auctions", "bids":
    spark.read.json(os.environ["PARITYDRILL_EVENTS_" + name.upper()]).createTempView(name)
rows = spark.sql('''
    select bid_id, a.auction_id, seller from auctions a join bids b
    on b.auction_id = a.auction_id and b.at - a.at between 0 and 60000''')
for row in rows.toJSON().collect():
    print(row)
"""


def test_spark_gives_the_rows_and_names_the_lost_events(paritydrill):
    paritydrill.write("job.py", JOB)
    metric = {"command": f"{sys.executable} job.py", "key": ["bid_id"]}
    bids = make_bids(1, 400)
    rows = JOIN.run(make_auctions(21), bids)
    assert reconcile(paritydrill, metric, bids, rows).expect(PASS).report["cells"]["compared"] == len(rows)
    report = reconcile(paritydrill, metric, bids, rows[:50] + rows[52:]).expect(FAIL).report
    assert named_events(report) == {rows[50]["bid_id"], rows[51]["bid_id"]}
