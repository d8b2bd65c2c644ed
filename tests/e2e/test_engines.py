"""A real Kafka Streams job on real Kafka. The other engines and scenarios are in tests/engines."""

from engines import blamed_ids, drill, fail_on_kept_topic, failing_causes, logged_drops
from product import PASS, Product


def test_the_sound_job_passes_four_faults(paritydrill_fast: Product, kafka: str) -> None:
    fewer = ("--set", "traffic.events=20000")
    outcome = drill(paritydrill_fast, kafka, "kafka-streams/pipeline", "fault-recovery", *fewer)
    report = outcome.expect(PASS).report
    assert report["cells"]["compared"] >= 12 * 12
    assert report["events"]["duplicates"] == 500 * 2


def test_the_naive_job_is_blamed_for_the_events_that_it_logs_as_dropped(
    paritydrill_fast: Product, kafka: str
) -> None:
    report, events = fail_on_kept_topic(paritydrill_fast, kafka, "kafka-streams/naive", "baseline")
    assert failing_causes(report) == {"late_dropped"}
    assert blamed_ids(report, "late_dropped") == set(logged_drops("kafka-streams", report, events))
