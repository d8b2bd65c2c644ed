"""`reconcile` on two input topics of real Kafka."""

import copy
from typing import Any

import pytest

from live import Live, hour, stamp, steady_sales, without_one
from product import FAIL, INCONCLUSIVE, PASS, Outcome, Product
from two_inputs import causes_of

SALES = steady_sales()
# The same IDs, a second later.
RETURNS = steady_sales(hour(0) + 1000)


class TwoTopics:
    """The sales have two partitions. The returns have a third, which stays empty."""

    def __init__(self, product: Product, address: str) -> None:
        self.sales, self.returns = Live(product, address), Live(product, address)
        self.returns.input = self.returns.cluster.make_topic(3)
        self.returns.group = self.sales.group
        contract = self.sales.contract
        events, (metric,) = contract.pop("events"), contract["metrics"]
        contract["inputs"] = {"sales": events, "returns": copy.deepcopy(events)}
        contract["metrics"] = [
            {**metric, "input": "sales"},
            {**copy.deepcopy(metric), "name": "hourly_returns", "input": "returns"},
        ]
        self.sales.pipeline = {
            "topics": {"input": {"returns": self.returns.input, "sales": self.sales.input}},
            "results": {
                "hourly_sales": {"topic": self.sales.results},
                "hourly_returns": {"topic": self.returns.results},
            },
        }
        self.reconcile = self.sales.reconcile


@pytest.fixture
def both(paritydrill: Product, kafka: str) -> TwoTopics:
    return TwoTopics(paritydrill, kafka)


def stopping_holes(outcome: Outcome) -> dict[str, list[Any]]:
    return {
        each["metric"]: [hole["reason"] for hole in each["holes"] if hole["stops_pass"]]
        for each in outcome.report["coverage"]
    }


def test_both_are_read_in_one_order_with_their_offsets(paritydrill: Product, both: TwoTopics) -> None:
    both.sales.send(SALES)
    both.returns.send(RETURNS)
    both.sales.publish(SALES)
    both.returns.publish(without_one(RETURNS, hour(5)))
    both.sales.commit([72, 72])
    both.returns.commit([72, 72, 0])
    outcome = both.reconcile().expect(FAIL)
    assert [(metric, ids) for metric, _, ids in causes_of(outcome)] == [("hourly_returns", ["sale-60"])]
    offsets = {"sales/0": 72, "sales/1": 72, "returns/0": 72, "returns/1": 72, "returns/2": 0}
    assert outcome.report["checkpoints"][0]["offsets"] == offsets
    lines = paritydrill("export", outcome.report["packet"], "events").expect(PASS).lines
    assert [line["topic"] for line in lines] == [both.sales.input, both.returns.input] * len(SALES)
    later = both.reconcile("--since", stamp(8)).expect(PASS).report
    assert 48 <= later["inputs"]["sales"]["read"] == later["inputs"]["returns"]["read"] < 80


@pytest.mark.parametrize("reason", ["retention", "group_behind", "open_transaction"])
def test_a_gap_in_one_topic_excuses_nothing_in_the_other(both: TwoTopics, reason: str) -> None:
    both.sales.send(SALES)
    both.sales.publish(SALES)
    producer = both.returns.begin_transaction() if reason == "open_transaction" else None
    if producer is not None:
        both.returns.send(RETURNS[:40])
        both.returns.send(RETURNS[40:41], producer)
    both.returns.send(RETURNS[41:] if producer is not None else RETURNS)
    both.returns.publish(RETURNS[:40] if reason == "group_behind" else RETURNS)
    if reason == "retention":
        both.returns.delete_before(both.returns.input, 0, 40)
    if reason == "group_behind":
        both.returns.commit([20, 20])
    holes = stopping_holes(both.reconcile().expect(INCONCLUSIVE))
    assert holes["hourly_sales"] == []
    assert reason in holes["hourly_returns"]
    # Under the gap, both more and fewer events than the input has would be excused.
    both.sales.publish(without_one([sale for sale in SALES if hour(5) <= sale.at < hour(6)], hour(5)))
    assert [metric for metric, _, _ in causes_of(both.reconcile().expect(FAIL))] == ["hourly_sales"]
    if producer is not None:
        producer.abort_transaction(60)


def test_an_aborted_record_is_of_its_own_input(both: TwoTopics) -> None:
    both.sales.send(SALES)
    both.returns.send(RETURNS[:60])
    producer = both.returns.begin_transaction()
    both.returns.send(RETURNS[60:61], producer)
    both.returns.end_transaction(producer, both.returns.input, aborts=True)
    both.returns.send(RETURNS[61:])
    both.sales.publish(SALES)
    both.returns.publish(RETURNS)
    assert causes_of(both.reconcile().expect(FAIL)) == [("hourly_returns", "aborted_counted", ["sale-60"])]
