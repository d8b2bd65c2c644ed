"""The local cluster: real Apache Kafka, kept up or started for one run."""

import subprocess

from product import ENVIRONMENT, PASS, Product
from sales import Cluster

SMALL_RUN = ("run", "baseline", "--cluster", "local", "--set", "traffic.events=500")


def test_a_cluster_stays_up_for_runs_until_it_is_taken_down(paritydrill: Product) -> None:
    paritydrill("cluster", "status").expect(ENVIRONMENT)
    try:
        address = paritydrill("cluster", "up", timeout=600).expect(PASS).stdout.strip()
        assert address.startswith("127.0.0.1:")
        assert Cluster(address).topics() == set()
        assert paritydrill("cluster", "up").expect(PASS).stdout.strip() == address
        # With no jars to be found, only the cluster that is up can serve.
        report = paritydrill.judge(*SMALL_RUN, env={"KAFKA_HOME": "nowhere"}).expect(PASS).report
        assert report["cluster"] == "local"
        assert paritydrill("cluster", "status").expect(PASS).stdout.strip() == address
    finally:
        paritydrill("cluster", "down").expect(PASS)
    paritydrill("cluster", "status").expect(ENVIRONMENT)
    assert not (paritydrill.folder / "state/cluster").exists()


def test_a_run_starts_a_broker_of_its_own_and_removes_it(paritydrill: Product) -> None:
    scratch = paritydrill.folder / "scratch"
    scratch.mkdir()
    report = paritydrill.judge(*SMALL_RUN, env={"TMPDIR": str(scratch)}, timeout=600).expect(PASS).report
    assert report["versions"]["broker"][0].isdigit()
    assert list(scratch.iterdir()) == []
    paritydrill("cluster", "status").expect(ENVIRONMENT)


def test_down_spares_a_stranger_that_has_the_stored_process_id(paritydrill: Product) -> None:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        paritydrill.write("state/cluster/broker.txt", f"{stranger.pid} 127.0.0.1:1 4.0.0\n")
        assert "was not up" in paritydrill("cluster", "down").expect(PASS).stderr
    assert stranger.returncode == 0


def test_a_kafka_home_with_no_broker_is_named(paritydrill: Product) -> None:
    outcome = paritydrill("cluster", "up", env={"KAFKA_HOME": str(paritydrill.folder)})
    assert "KAFKA_HOME" in outcome.expect(ENVIRONMENT).stderr
