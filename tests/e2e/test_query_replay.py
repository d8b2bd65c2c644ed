"""`replay` and `shrink` of a join's failure: fixtures/paid-orders, which loses a payment on the bound."""

import shutil

import pytest
import yaml

from product import FAIL, PASS, ROOT, USAGE

START_MS = 1_777_852_800_000
BUG = {"BUG": "open_bound"}
CONTRACT = """
contract: paid-orders
inputs:
  orders:
    id: order_id
    time: {field: placed_at, format: epoch_ms}
    fields: {country: string, total: decimal, due: timestamp}
  payments:
    id: payment_id
    time: {field: paid_at, format: epoch_ms}
    fields: {order_id: string}
metrics:
  - name: paid_orders
    sql: >
      select payment_id, country, total, paid_at from orders join payments using (order_id)
      where paid_at between placed_at and placed_at + interval 15 minute and country = 'DE'
        and (due is null or paid_at < due)
    key: [payment_id, paid_at]
"""


@pytest.fixture
def packet(paritydrill):
    """A capture in which the second payment has no row."""
    shutil.copytree(ROOT / "fixtures/paid-orders", paritydrill.folder, dirs_exist_ok=True)
    paritydrill.write("contract.yaml", CONTRACT)
    orders = [
        {
            "order_id": f"order-{n}",
            "country": "DE",
            "total": 2.5,
            "placed_at": START_MS + n,
            "due": "2026-05-05T00:00:00Z",
        }
        for n in range(2)
    ]
    payments = [
        {"payment_id": f"payment-{n}", "order_id": f"order-{n}", "paid_at": START_MS + n * 900_001}
        for n in range(2)
    ]
    paritydrill.write("orders.jsonl", orders)
    paritydrill.write("payments.jsonl", payments)
    paritydrill.write("rows.jsonl", [payments[0] | {"country": "DE", "total": 2.5}])
    events = ["--events", "orders=orders.jsonl", "--events", "payments=payments.jsonl"]
    outcome = paritydrill.judge(
        "reconcile", "pipeline.yaml", *events, "--results", "rows.jsonl", "--complete"
    )
    return outcome.expect(FAIL).report["packet"]


def test_a_failure_is_reproduced_at_another_time_and_then_gone(paritydrill, packet, kafka):
    cluster = ["--bootstrap", kafka]
    assert "the SQL of paid_orders" in paritydrill("replay", packet, *cluster).expect(USAGE).stderr
    again = (
        paritydrill.judge("replay", packet, "--trust", "--shift", "2d", *cluster, env=BUG).expect(FAIL).report
    )
    assert again["replay"] == "reproduced"
    assert again["findings"][0]["group"]["paid_at"] == "2026-05-06T00:15:00.001Z"
    fixed = paritydrill.judge("replay", again["packet"], "--pipeline", "pipeline.yaml", *cluster).expect(PASS)
    assert fixed.report["replay"] == "gone"


def test_shrink_keeps_what_the_sql_names(paritydrill, packet):
    assert "the SQL of paid_orders" in paritydrill("shrink", packet).expect(USAGE).stderr
    paritydrill.judge("shrink", packet, "--trust", "--cluster", "embedded", env=BUG).expect(PASS)
    (scenario,) = paritydrill.out.rglob("shrunk.yaml")
    text = scenario.read_text()
    # One pair is missed. The other has its row, without which no event would be named.
    assert (text.count("placed_at"), text.count("paid_at")) == (2, 2)
    assert "DE" in text
    assert "order-" not in text


def test_sql_that_was_not_drilled_is_not_copied_into_a_scenario_untrusted(paritydrill):
    metrics = [
        {"name": "sales", "window": "1h", "measures": {"n": "count"}},
        {"name": "all_ids", "sql": "select id from events"},
    ]
    paritydrill.write(
        "pipeline.yaml",
        {"engine": "reference", "contract": {"events": {"id": "id", "time": "at"}, "metrics": metrics}},
    )
    flags = ["--pipeline", "pipeline.yaml", "--metric", "sales", "--set", "traffic.events=50"]
    paritydrill.judge("run", "baseline", *flags).expect(PASS)
    packet = paritydrill.out / "baseline/packet.db"
    assert "the SQL of all_ids" in paritydrill("shrink", packet).expect(USAGE).stderr


def test_a_command_of_the_contract_is_found_and_runs_in_its_folder_only_if_trusted(paritydrill, packet):
    metric = {"name": "paid_orders", "command": "touch ran; cat rows.jsonl", "key": ["payment_id"]}
    paritydrill.write("truth/contract.yaml", yaml.safe_load(CONTRACT) | {"metrics": [metric]})
    paritydrill.write("truth/rows.jsonl", [{"payment_id": "payment-0", "country": "FR"}])
    pipeline = yaml.safe_load((paritydrill.folder / "pipeline.yaml").read_text())
    paritydrill.write("pipeline.yaml", pipeline | {"contract": "truth/contract.yaml"})
    events = ["--events", "orders=orders.jsonl", "--events", "payments=payments.jsonl"]
    report = (
        paritydrill.judge("reconcile", "pipeline.yaml", *events, "--results", "rows.jsonl")
        .expect(FAIL)
        .report
    )
    mark = paritydrill.folder / "truth/ran"
    mark.unlink()
    replay = ["replay", report["packet"], "--cluster", "embedded"]
    paritydrill(*replay).expect(USAGE)
    paritydrill("redact", report["packet"], "--out", "copy.db").expect(PASS)
    assert not mark.exists()
    assert paritydrill.judge(*replay, "--trust", env=BUG).expect(FAIL).report["replay"] == "reproduced"
    assert mark.exists()
