"""A real Kafka Streams job on real Kafka. The other engines and scenarios are in tests/engines."""

import re

from engines import blamed_ids, drill, fail_on_kept_topic, failing_causes, log_of, logged_drops
from product import PASS, Product
from sales import Cluster


def test_the_sound_job_passes_four_faults(paritydrill_fast: Product, kafka: str) -> None:
    fewer = ("--set", "traffic.events=20000")
    outcome = drill(paritydrill_fast, kafka, "kafka-streams/pipeline", "fault-recovery", *fewer)
    report = outcome.expect(PASS).report
    assert report["cells"]["compared"] >= 12 * 12
    assert report["events"]["duplicates"] == 500 * 2


def test_speed_makes_no_event_late_in_a_job_that_re_keys(paritydrill_fast: Product, kafka: str) -> None:
    # With a thread for each task, the input is committed while records queue behind the slow stage.
    settings = [
        *("traffic.events=600", "traffic.span=4 windows", "traffic.partitions=2", "traffic.stragglers=0"),
        "pipeline.command=REKEY=true THREADS=6 LOOKUP_MS=15 exec ../launch.sh",
    ]
    flags = [f"--set={setting}" for setting in settings]
    report = drill(paritydrill_fast, kafka, "kafka-streams/rekeyed", "baseline", *flags).expect(PASS).report
    assert report["findings"] == []
    log = log_of(report)
    assert "Skipping record for expired window" not in log
    (group,) = set(re.findall(r"(paritydrill-\w+)-by-store-repartition", log))
    assert [name for name in Cluster(kafka).topics() if group in name] == []


def test_a_join_and_sessions_pass_by_their_sql(paritydrill_fast: Product, kafka: str) -> None:
    fewer = ("--set=traffic.events=1500", "--set=traffic.span=8 windows")
    outcome = drill(paritydrill_fast, kafka, "nexmark/kafka-streams/pipeline", "duplicate-burst", *fewer)
    report = outcome.expect(PASS).report
    assert report["cells"]["compared"] >= 1500
    assert report["events"]["duplicates"] == 200 * 2 + 100


def test_the_naive_job_is_blamed_for_the_events_that_it_logs_as_dropped(
    paritydrill_fast: Product, kafka: str
) -> None:
    report, events = fail_on_kept_topic(paritydrill_fast, kafka, "kafka-streams/naive", "baseline")
    assert failing_causes(report) == {"late_dropped"}
    assert blamed_ids(report, "late_dropped") == set(logged_drops("kafka-streams", report, events))
