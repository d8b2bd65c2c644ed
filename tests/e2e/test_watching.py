"""`reconcile --since last` and `--every`, on files that grow and on real Kafka."""

import json
import shutil
import signal
import subprocess
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest
import yaml

import live as kafka_model
from live import HOUR_MS, Live, hour
from product import FAIL, INCONCLUSIVE, PASS, ROOT, USAGE, Outcome, Product
from sales import wait_for
from test_report_files import gauges, verdicts
from tills import MIDNIGHT, WINDOW, Sale, dump_of, pipeline_of, reconcile, rows_of, stamp, steady_sales
from two_inputs import reconcile_both, refunds_as_dump, stamped_sales, steady_refunds
from watching import HOOKS, LAST, ask, items, kill_at_random, page_lines, pages

SALES = steady_sales(windows=8)
LOST = SALES[70]  # in window 2
COUNTED = [sale for sale in SALES if sale is not LOST]
FILES = ("--events", "events.jsonl", "--results", "results.jsonl", "--out", "out")
UPSERT = {"mode": "upsert"}


def up_to(windows: float, sales: Iterable[Sale] = SALES) -> list[Sale]:
    return [sale for sale in sales if sale.second < windows * WINDOW]


def watch(
    product: Product, windows: float, counted: list[Sale] = SALES, *flags: object, **keys: Any
) -> Outcome:
    """A pass over the files as they are after this many windows."""
    sales, rows = up_to(windows, keys.pop("sales", SALES)), rows_of(up_to(windows, counted))
    return reconcile(product, sales, rows, *LAST, "--prometheus", "m.prom", *flags, **(HOOKS | keys))


def judged(outcome: Outcome, metric: int = 0) -> tuple[str, float, float] | str:
    """The verdict, and the windows that it is about."""
    report = outcome.report
    coverage = report["coverage"][metric]
    numbers = {stamp(n * WINDOW): n for n in range(20)}
    verdict = report["verdict"]
    return (verdict, numbers[coverage["from"]], numbers[coverage["to"]]) if coverage["from"] else verdict


def test_each_window_is_judged_once_when_it_has_closed(paritydrill: Product) -> None:
    passes = [judged(watch(paritydrill, windows, COUNTED)) for windows in (0.5, 2.5, 2.9, 3.04, 3.1, 3.1, 8)]
    assert passes == ["inconclusive", ("pass", 0, 2), "pass", "pass", ("fail", 2, 3), "pass", ("pass", 3, 7)]
    assert (pages(paritydrill), items(paritydrill)) == (
        ["inconclusive", "fail"],
        [("failure", "events_lost")],
    )
    packet = ask(paritydrill, "select packet from runs where verdict = 'fail'")[0][0]
    assert judged(paritydrill("check", packet, "--json")) == ("fail", 2, 3)


def test_a_failure_stays_in_the_gauges_until_it_is_triaged(paritydrill: Product) -> None:
    path, failures = paritydrill.folder / "m.prom", 'open_items{run="shop",kind="failure"}'
    watch(paritydrill, 4.5, COUNTED, pipeline="shop").expect(FAIL)
    watch(paritydrill, 5.5, COUNTED, pipeline="shop").expect(PASS)
    until = gauges(path)['judged_until_timestamp_seconds{run="shop",metric="takings"}']
    assert (gauges(path)[failures], until) == (1, MIDNIGHT.timestamp() + 5 * WINDOW)
    for broken in ("events.jsonl", "pipeline.yaml"):
        (paritydrill.folder / broken).unlink()
        paritydrill("reconcile", "pipeline.yaml", *FILES, *LAST, "--prometheus", path).expect(USAGE)
        assert (verdicts(path), gauges(path)[failures]) == ([("shop", "error")], 1)
    paritydrill("triage", 1, "--history", "history.db", "--resolve", "real", "--note", "found").expect(PASS)
    watch(paritydrill, 6.5, COUNTED, pipeline="shop").expect(PASS)
    assert (gauges(path)[failures], pages(paritydrill)) == (0, ["fail", "error"])


def test_a_restatable_window_is_judged_again_until_its_horizon(paritydrill: Product) -> None:
    lateness = {"allowed": "30s", "policy": "restate", "horizon": "30m"}

    def run(windows: float, counted: list[Sale]) -> Any:
        return judged(watch(paritydrill, windows, counted, metric={"lateness": lateness}, results=UPSERT))

    assert [run(3.5, COUNTED), run(4.5, COUNTED)] == [("fail", 0, 3), ("fail", 0, 4)]
    assert pages(paritydrill) == ["fail"]
    assert [run(5.5, SALES), run(6.5, COUNTED)] == [("pass", 1, 5), ("fail", 2, 6)]
    assert run(7.5, COUNTED) == ("pass", 3, 7)
    assert pages(paritydrill) == ["fail", "fail"], "it was put right, and went wrong again"


def test_a_hole_is_tried_again_and_then_given_up(paritydrill: Product) -> None:
    holed = [sale for sale in SALES if not 2 * WINDOW <= sale.second < 3 * WINDOW]

    def run(product: Product, sales: list[Sale], counted: list[Sale], *flags: str) -> Outcome:
        product.write("pipeline.yaml", json.dumps(pipeline_of(**HOOKS)))
        product.write("events.jsonl", "".join(sale.payload + "\n" for sale in sales))
        product.write("results.jsonl", rows_of(counted))
        return product("reconcile", "pipeline.yaml", *FILES, *LAST, "--json", *flags)

    for _ in range(2):
        assert "cannot be judged yet" in run(paritydrill, holed, COUNTED).expect(INCONCLUSIVE).stderr
    assert (pages(paritydrill), items(paritydrill)) == (["inconclusive"], [])
    other = replace(paritydrill, folder=paritydrill.folder / "other")
    other.folder.mkdir()
    shutil.copy(paritydrill.folder / "history.db", other.folder)
    assert judged(run(other, SALES, COUNTED)) == ("fail", 2, 7)
    given_up = run(paritydrill, holed, COUNTED, "--give-up-after", "1ms").expect(INCONCLUSIVE)
    assert f"from {stamp(2 * WINDOW)} to {stamp(3 * WINDOW)} are left unjudged" in given_up.stderr
    assert judged(run(paritydrill, holed, COUNTED)) == "pass"
    assert (pages(paritydrill), items(paritydrill)) == (["inconclusive"] * 2, [("unjudged", "input_gap")])


def test_a_window_waits_for_a_partition_that_has_paused(paritydrill: Product) -> None:
    sales = [replace(sale, sent=sale.second) for sale in steady_sales(windows=8, partitions=2)]
    arrived = [sale for sale in sales if sale.partition == 0 or sale.second < 2.5 * WINDOW]
    assert judged(watch(paritydrill, 5.5, arrived, sales=arrived)) == ("pass", 0, 2)
    dropped = up_to(5, arrived) + [sale for sale in sales if sale.second >= 5 * WINDOW]
    assert judged(watch(paritydrill, 8, dropped, sales=sales)) == ("fail", 2, 7)


def test_a_run_over_a_range_moves_the_position_only_if_it_leaves_no_gap(paritydrill: Product) -> None:
    def run(since: int, until: int, *flags: str) -> None:
        bounds = ("--since", stamp(since * WINDOW), "--until", stamp(until * WINDOW))
        reconcile(paritydrill, SALES, rows_of(SALES), "--history", "history.db", *bounds, *flags)

    run(1, 3)
    run(3, 4, "--sample", "99%")
    run(5, 6)
    assert judged(watch(paritydrill, 8)) == ("pass", 3, 7)


def test_a_changed_contract_leaves_no_window_out(paritydrill: Product) -> None:
    assert judged(watch(paritydrill, 3.5)) == ("pass", 0, 3)
    rows = rows_of(SALES, lambda sale: (sale.cell[0] // 1200 * 1200, sale.till))
    assert judged(reconcile(paritydrill, SALES, rows, *LAST, metric={"window": "20m"})) == ("pass", 2, 6)


def test_each_metric_has_its_own_position(paritydrill: Product) -> None:
    def run(sold: float, refunded: float) -> list[Any]:
        sales, refunds = up_to(sold, stamped_sales()), up_to(refunded, steady_refunds())
        outcome = reconcile_both(
            paritydrill, (dump_of(sales), refunds_as_dump(refunds)), (sales, refunds), *LAST
        )
        return [judged(outcome, 1), judged(outcome, 0)]

    assert run(2.5, 0.5) == [("pass", 0, 2), "pass"]
    assert run(3.5, 2.5) == [("pass", 2, 3), ("pass", 0, 2)]


@pytest.mark.parametrize("kind", ["total", "query", "timed query"])
def test_a_row_that_stays_wrong_is_reported_once(paritydrill: Product, kind: str) -> None:
    query = {"name": "takings", "sql": 'select id, "at", amount from events', "key": ["id"]}
    metric = {
        "total": {
            "name": "takings",
            "window": "none",
            "group_by": ["id"],
            "measures": {"amount": {"sum": "amount"}},
        },
        "query": query,
        "timed query": query | {"time": '"at"'},
    }[kind]
    contract = pipeline_of()["contract"] | {"metrics": [metric]}

    def run(windows: int, wrong: list[Sale]) -> int:
        sales = up_to(windows)
        rows = [{"id": s.id, "at": stamp(s.second), "amount": str(s.amount + (s in wrong))} for s in sales]
        return reconcile(paritydrill, sales, rows, *LAST, "--complete", contract=contract, **HOOKS).code

    again = PASS if kind == "timed query" else FAIL
    assert [run(3, [LOST]), run(4, [LOST])] == [FAIL, again]
    assert pages(paritydrill) == ["fail"]
    assert (run(5, [LOST, SALES[130]]), pages(paritydrill)) == (FAIL, ["fail"] * 2)


def test_only_old_packets_that_show_nothing_new_are_pruned(paritydrill: Product) -> None:
    folders = []
    for windows in range(1, 7):
        folders.append(Path(watch(paritydrill, windows + 0.5, COUNTED, "--keep", 2).report["packet"]).parent)
        (folders[0] / "notes.txt").write_text("mine")
    assert [(folder / "packet.db").exists() for folder in folders] == [False, False, True, False, True, True]
    assert [file.name for file in folders[0].iterdir()] == ["notes.txt"]
    assert not folders[1].exists()


def test_an_alert_outlives_a_kill_and_a_command_that_fails(paritydrill: Product) -> None:
    killer = HOOKS["on_fail"] + '; kill -9 "$(cat pid)"'
    watch(paritydrill, 1.5, on_fail=killer)
    paritydrill.write("events.jsonl", dump_of(SALES))
    paritydrill.write("results.jsonl", rows_of(COUNTED))
    command = ["sh", "-c", 'echo $$ > pid; exec "$0" "$@"', paritydrill.binary, "reconcile", "pipeline.yaml"]
    assert subprocess.run([*command, *FILES, *LAST], cwd=paritydrill.folder).returncode == -signal.SIGKILL
    assert "on_fail command failed" in watch(paritydrill, 8, COUNTED, on_fail="false").expect(PASS).stderr
    for _ in range(2):
        watch(paritydrill, 8, COUNTED).expect(PASS)
    first, second = page_lines(paritydrill)
    assert first == second
    assert json.loads(Path(first.split()[2]).read_text())["verdict"] == "fail"


def test_copies_at_once_alert_once(paritydrill: Product) -> None:
    watch(paritydrill, 1.5)
    paritydrill.write("events.jsonl", dump_of(SALES))
    paritydrill.write("results.jsonl", rows_of(COUNTED))
    with ThreadPoolExecutor(3) as pool:
        codes = pool.map(lambda _: paritydrill("reconcile", "pipeline.yaml", *FILES, *LAST).code, range(3))
    assert (sorted(codes), pages(paritydrill)) == ([PASS, PASS, FAIL], ["fail"])


def test_a_loop_rides_out_errors_and_stops_cleanly(paritydrill: Product) -> None:
    watch(paritydrill, 1.5)
    path, events = paritydrill.folder / "m.prom", paritydrill.folder / "events.jsonl"
    flags = ("--every", "200ms", "--prometheus", path, "--quiet")
    with paritydrill.start("reconcile", "pipeline.yaml", *FILES, *LAST, *flags) as loop:
        try:
            wait_for(lambda: len(ask(paritydrill, "select id from runs")) > 1)
            events.unlink()
            wait_for(lambda: 'verdict="error"} 1' in path.read_text())
            paritydrill.write("results.jsonl", rows_of(COUNTED))
            paritydrill.write("next.jsonl", dump_of(SALES)).rename(events)
            wait_for(lambda: "fail" in pages(paritydrill) and verdicts(path) == [("contract", "pass")])
        finally:
            loop.terminate()
        assert loop.wait() == PASS
    assert (pages(paritydrill), verdicts(path)) == (["error", "fail"], [("contract", "pass")])


def test_a_single_run_pages_without_rolling_back(paritydrill: Product) -> None:
    reconcile(paritydrill, [], rows_of(SALES), **HOOKS).expect(INCONCLUSIVE)
    reconcile(paritydrill, SALES, rows_of(SALES), "--late", "absent.jsonl", **HOOKS).expect(USAGE)
    reconcile(paritydrill, SALES, rows_of(SALES), **HOOKS).expect(PASS)
    assert pages(paritydrill) == ["inconclusive", "error"]


def test_a_history_of_format_1_begins_at_the_start_of_the_input(paritydrill: Product) -> None:
    shutil.copy(ROOT / "fixtures/histories/format-1.db", paritydrill.folder / "history.db")
    before = ask(paritydrill, "select * from queue")
    assert [judged(watch(paritydrill, n)) for n in (2.5, 4.5)] == [("pass", 0, 2), ("pass", 2, 4)]
    assert ask(paritydrill, "select * from queue") == before


def test_a_history_of_format_2_goes_on_from_its_position(paritydrill: Product) -> None:
    shutil.copy(ROOT / "fixtures/histories/format-2.db", paritydrill.folder / "history.db")
    sales = steady_sales(windows=10)
    assert judged(watch(paritydrill, 10, sales, sales=sales)) == ("pass", 7, 9)


def test_a_gap_in_the_traffic_is_found_across_passes(paritydrill: Product) -> None:
    sales = [sale for sale in steady_sales(windows=10) if not 6 * WINDOW <= sale.second < 8 * WINDOW]
    for windows in (6, 8.5, 9.5):
        watch(paritydrill, windows, sales, sales=sales).expect(PASS)
    start_ms = MIDNIGHT.timestamp() * 1000
    assert ask(
        paritydrill, f"select since_ms - {start_ms}, until_ms - {start_ms} from queue where cause = 'gap'"
    ) == [(6000 * WINDOW, 8000 * WINDOW)]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--since", "last"), "needs --history"),
        (("--every", "5m"), "needs --since last"),
        ((*LAST, "--every", "0s"), "more than 0"),
        ((*LAST, "--sample", "10%"), "no --sample"),
        ((*LAST, "--every", "5m", "--late", "-"), "standard input"),
        ((*LAST, "--every", "5m", "--late", "absent.jsonl"), "absent.jsonl"),
    ],
)
def test_flags_that_cannot_work_are_refused(paritydrill: Product, flags: Any, message: str) -> None:
    assert message in reconcile(paritydrill, SALES, rows_of(SALES), *flags).expect(USAGE).stderr


def test_the_shipped_files_work(paritydrill: Product) -> None:
    folder = ROOT / "fixtures/watching"
    for command in (["check", "rules", "alerts.yml"], ["test", "rules", "alerts.test.yml"]):
        subprocess.run(["promtool", *command], cwd=folder, check=True)
    unit = (folder / "paritydrill@.service").read_text().replace("\\\n", "")
    (start,) = [line.split()[1:] for line in unit.splitlines() if line.startswith("ExecStart=")]
    job, *_ = yaml.safe_load_all((folder / "cronjob.yaml").read_text())
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["initContainers"]
    for arguments in (start, container["args"]):
        refusal = paritydrill(*(word.replace("/", "_") for word in arguments)).expect(USAGE).stderr
        assert "pipeline.yaml" in refusal, "each flag is known, and only the file is missing"


@pytest.fixture
def live(paritydrill: Product, kafka: str) -> Live:
    topics = Live(paritydrill, kafka)
    topics.pipeline = HOOKS
    return topics


def grow(live: Live, since: int, until: int, stamp_ms: int | None = None) -> None:
    sales = kafka_model.steady_sales(hours=until)
    live.publish(sales[max(since - 1, 0) * 12 : -12])
    live.send(replace(sale, timestamp=stamp_ms) for sale in sales[since * 12 :])


@pytest.mark.parametrize("is_backfill", [False, True])
def test_a_pass_reads_only_its_own_windows_and_their_lead_in(live: Live, is_backfill: bool) -> None:
    stamp_ms = int(time.time() * 1000) if is_backfill else None
    grow(live, 0, 100, stamp_ms)
    assert live.reconcile(*LAST).expect(PASS).report["cells"]["compared"] == 2 * 99
    grow(live, 100, 101, stamp_ms)
    report = live.reconcile(*LAST).expect(PASS).report
    # Hours 99 and 100, and the 65 minutes before them.
    assert (report["cells"]["compared"], report["events"]["read"]) == (2, 24 + 13)


def test_an_event_from_a_clock_that_runs_ahead_is_still_read(live: Live) -> None:
    sales = kafka_model.steady_sales()
    early = kafka_model.Sale("early", hour(9.5), 0, hour(2))
    live.send([*sales[:24], early, *sales[24:84]])
    live.publish(sales[:72])
    live.reconcile(*LAST).expect(PASS)
    live.send(sales[84:])
    live.publish([*sales[72:132], early])
    assert live.reconcile(*LAST).expect(PASS).report["cells"]["compared"] == 2 * 5


def test_windows_that_retention_took_are_reported_once(live: Live) -> None:
    grow(live, 0, 4)
    live.reconcile(*LAST).expect(PASS)
    grow(live, 4, 12)
    for partition in range(2):
        live.delete_before(live.input, partition, 6 * 6 + 3)
        live.delete_before(live.results, partition, 6)
    assert "left unjudged" in live.reconcile(*LAST).expect(INCONCLUSIVE).stderr
    live.reconcile(*LAST).expect(PASS)
    product = live.paritydrill
    assert ask(product, "select min(since_ms), max(until_ms) from queue") == [
        (hour(3), hour(3) + 4 * HOUR_MS)
    ]
    assert (pages(product), {kind for kind, _ in items(product)}) == (["inconclusive"], {"unjudged"})


def test_a_pipeline_that_is_behind_is_judged_when_it_has_caught_up(live: Live) -> None:
    sales = kafka_model.steady_sales()
    live.send(sales)
    live.publish(sales[:36])
    live.commit([20, 20])
    assert "behind" in live.reconcile(*LAST).expect(INCONCLUSIVE).stderr
    live.publish(sales[37:132])
    live.commit([72, 72])
    cells = live.reconcile(*LAST).expect(FAIL).report["cells"]
    assert (cells["compared"], cells["mismatched"]) == (2 * 8, 1)


def test_killed_watchers_judge_every_window_once(live: Live) -> None:
    kill_at_random(live, 6, 2)
