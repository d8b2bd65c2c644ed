"""What a reader does with report.html: finds the worst, copies IDs and commands, and reads rows."""

import json
import shlex
import sqlite3
from collections.abc import Callable
from contextlib import closing
from decimal import Decimal

from playwright.sync_api import Page

import auctions
from hostile import TEXTS
from pages import NARROW, Opener, assert_fits, copied_by, page_of, settle, use_every_control
from product import ENVIRONMENT, FAIL, INCONCLUSIVE, PASS, ROOT, USAGE, Outcome, Product
from tills import WINDOW, Cell, Sale, pipeline_of, reconcile, rows_of, steady_sales

HOUR, DAY = 3600, 86400
BERLIN_DAYS = {"window": {"size": "1d", "zone": "Europe/Berlin"}}


def run_line(product: Product, line: str, *more: str) -> Outcome:
    program, *arguments = shlex.split(line)
    assert program == "paritydrill"
    return product(*arguments, *more)


def hourly_sales() -> list[Sale]:
    """Five of Berlin's days from 4 May, which begin at 22:00 UTC. The sale of hour n is worth 100 + n."""
    return [Sale(f"s{n}", (n - 2) * HOUR + 60, Decimal(100 + n)) for n in range(5 * 24)]


def day_of(offset: int) -> Callable[[Sale], Cell]:
    return lambda sale: (int((sale.second + offset) // DAY * DAY - offset), sale.till)


def test_rows_cut_in_another_zone_are_paired_with_their_days(paritydrill: Product, show: Opener) -> None:
    sales = hourly_sales()
    rows = rows_of(sales[2:98], day_of(0))
    outcome = reconcile(paritydrill, sales, rows, "--complete", metric=BERLIN_DAYS).expect(FAIL)
    page = show(page_of(outcome))
    # Hours 2 to 97 in place of 0 to 95: 196 + 197 - 100 - 101, of 96 * 100 + 95 * 96 / 2.
    assert page.inner_text("h1") == "Over the 4 published days, the total figure is 192 (1.36%) too high"
    assert page.locator(".totals tbody td").all_inner_texts()[:2] == ["14,160", "14,352"]
    assert "1 more day with no row, where total should be 4,980." in page.inner_text(".cause")
    assert page.locator("#heatmap button").count() - page.locator("#cell button").count() == 5
    page.get_by_role("button", name="a, 4 May 2026: Too high").click()
    assert page.locator("#cell tbody tr").nth(1).inner_text().split() == ["total", "2,676", "2,724", "+48"]
    assert "is 192 (1.36%) too high" in paritydrill("check", outcome.report["packet"]).stdout


def test_days_are_labelled_in_their_zone(paritydrill: Product, show: Opener) -> None:
    sales = hourly_sales()
    rows = rows_of(sales[:30] + sales[31:], day_of(2 * HOUR))
    outcome = reconcile(paritydrill, sales, rows, "--complete", metric=BERLIN_DAYS).expect(FAIL)
    page = show(page_of(outcome))
    assert page.locator(".heat .when > :last-child").all_inner_texts() == [f"{n} May" for n in range(4, 9)]
    assert page.inner_text("#cell h3") == "a, 5 May 2026"
    assert page.inner_text("#findings th >> nth=0") == "Window (Europe/Berlin)"
    assert page.inner_text("#findings td >> nth=0").split("\n") == ["5 May 2026", "a"]
    terminal = paritydrill("check", outcome.report["packet"]).stdout
    assert "judged 2026-05-04T00:00:00+02:00 to 2026-05-09T00:00:00+02:00\n" in terminal
    for text in (terminal, page_of(outcome).with_name("summary.md").read_text()):
        assert "2026-05-05T00:00:00+02:00" in text
    cell = json.loads(run_line(paritydrill, page.inner_text("#cell .command code"), "--json").stdout)
    assert [event["event_id"] for event in cell["events"]] == [f"s{n}" for n in range(24, 48)]
    assert cell["cells"][0]["window_start"] == "2026-05-04T22:00:00Z"
    assert "2026-05-05T00:00:00+02:00" in run_line(paritydrill, page.inner_text("#cell .command code")).stdout
    assert outcome.report["findings"][0]["window_start"] == "2026-05-04T22:00:00Z"


def test_every_id_can_be_copied_and_every_command_runs(paritydrill: Product, show: Opener) -> None:
    till = "it's $HOME"
    busy = [Sale(f"b{n}", WINDOW + n, Decimal(n * n + 1), till) for n in range(150)]
    sales = sorted([*steady_sales(), *busy, *busy], key=lambda sale: sale.second)
    page = show(page_of(reconcile(paritydrill, sales, rows_of(sales), "--complete").expect(FAIL)))
    ids = [sale.id for sale in busy]
    assert sorted(copied_by(page, "#cell .ids .copy").split("\n")) == sorted(ids)
    listed = json.loads(run_line(paritydrill, copied_by(page, "#cell .command .copy"), "--json").stdout)
    assert sorted(event["event_id"] for event in listed["events"]) == sorted(ids * 2)
    assert page.locator(".command").count() == page.locator(".command .copy").count() == 2

    assert page.inner_text("#replay mark") == "PIPELINE_FILE"
    paritydrill.write("mine.yaml", pipeline_of(engine="reference"))
    line = copied_by(page, "#replay .copy").replace("PIPELINE_FILE", "mine.yaml")
    replayed = run_line(paritydrill, line, "--json").report
    assert replayed["events"]["read"] - replayed["closing_events"] == len(sales)


def test_a_replay_that_needs_trust_is_offered_with_it(paritydrill: Product) -> None:
    sales = steady_sales()
    outcome = reconcile(paritydrill, sales, rows_of(sales), "--complete", command="touch started")
    line = page_of(outcome).with_name("summary.md").read_text().split("```sh\n")[1].split("\n")[0]
    run_line(paritydrill, line.removesuffix(" --trust")).expect(USAGE)
    run_line(paritydrill, line, "--cluster", "embedded").expect(ENVIRONMENT)
    assert (paritydrill.folder / "started").exists()


def test_the_worst_is_the_same_everywhere(paritydrill: Product, show: Opener) -> None:
    """One cell is off by the most money, and others, of a commoner cause, by a greater share."""
    big = Sale("big", 1300, Decimal("7000.01"), "b")
    small = [Sale(f"small{n}", n * WINDOW + 5, Decimal(f"1.{n}7"), "c") for n in range(3)]
    steady = steady_sales()
    arrived = sorted([*steady, *small, *small], key=lambda sale: sale.second)
    arrived.insert(-3, big)
    outcome = reconcile(paritydrill, arrived, rows_of([*steady, *small, *small]), "--complete").expect(FAIL)
    page = show(page_of(outcome))
    assert page.inner_text("#cell h3") == "b, 4 May 2026, 00:20"
    places = [text.split("\n") for text in page.locator("#findings td.place").all_inner_texts()]
    assert [(when[-5:], till) for when, till in places] == [
        ("00:20", "b"),
        ("00:20", "c"),
        ("00:10", "c"),
        ("00:00", "c"),
    ]
    strongest = (
        "squares => squares.filter((each) => each.style.cssText.includes('100%')).map((each) => each.title)"
    )
    assert [title[:20] for title in page.locator(".heat button").evaluate_all(strongest)] == [
        "b, 4 May 2026, 00:20"
    ]
    terminal = paritydrill("check", outcome.report["packet"]).stdout
    for text in (terminal, page_of(outcome).with_name("junit.xml").read_text()):
        assert text.index("events: big") < text.index("events: small2") < text.index("events: small0")


def test_an_inconclusive_run_says_what_was_not_judged(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales(8)
    page = show(
        page_of(reconcile(paritydrill, sales[120:], rows_of(sales), first_offset=120).expect(INCONCLUSIVE))
    )
    page.set_viewport_size(NARROW)
    assert page.inner_text("h1").endswith(" of 16 results could not be judged")
    first = page.inner_text("#verdict .unjudged li >> nth=0")
    # Four windows have no events, and the fifth may lack its first.
    assert first == "10 results of takings, from 4 May 2026, 00:00 to 4 May 2026, 00:50 (UTC)"
    assert "give --since 2026-05-04T00:50:00Z" in page.inner_text("#verdict .advice")
    box = page.locator("#verdict .advice").bounding_box()
    assert box["y"] + box["height"] <= NARROW["height"]
    assert not page.is_visible("#verdict .totals")


def test_the_timeline_has_gaps_and_a_lane_for_each_partition(paritydrill: Product, show: Opener) -> None:
    packet = paritydrill.judge("run", "baseline", "--set", "traffic.events=300").expect(PASS).report["packet"]
    samples = [(0, n) for n in range(8)] + [(1, n) for n in (0, 1, 2, 4, 6, 7)]
    with closing(sqlite3.connect(packet)) as database, database:
        (start,) = database.execute("select min(at_ms) from lags").fetchone()
        database.executescript("delete from seal; delete from lags")
        database.executemany(
            "insert into lags values (null, ?, 'consumer_backlog', ?, 9, 0)",
            sorted((start + 250 * n, partition) for partition, n in samples),
        )
    paritydrill("check", packet, "--out", "again")
    page = show(paritydrill.folder / "again/baseline/report.html")
    lines = page.locator(".lane path:not(.alone)")
    strokes = ["".join(filter(str.isalpha, line.get_attribute("d"))) for line in lines.all()]
    assert strokes == ["MLLLLLLL", "MLLMML"]
    assert [dots.get_attribute("d").count("M") for dots in page.locator(".lane .alone").all()] == [0, 1]
    upper, lower = (line.bounding_box() for line in lines.all())
    assert upper["y"] + upper["height"] + 10 < lower["y"], "the lags are equal, and must not hide each other"


def test_a_phone_and_a_keyboard_reach_every_square(paritydrill: Product, show: Opener) -> None:
    tills = ["a", "b" * 150, "c"]
    sales = [Sale(f"{n}-{'x' * 90}", n * WINDOW, Decimal(10**12 + n), tills[n % 3]) for n in range(30)]
    sales.append(sales[-1])
    page = show(page_of(reconcile(paritydrill, sales, rows_of(sales), "--complete").expect(FAIL)))
    assert_fits(page)
    page.set_viewport_size(NARROW)
    settle(page)
    page.locator("#windows .scroll").press("Tab")
    seen = []
    for key in ["ArrowUp", "ArrowUp", "Home", *["ArrowRight"] * 29]:
        page.keyboard.press(key)
        seen.append(
            page.evaluate("[document.activeElement.title, document.activeElement.getBoundingClientRect()]")
        )
    assert len({title for title, _ in seen}) == 30
    assert all(
        min(box["width"], box["height"]) >= 24 and 0 < box["right"] <= NARROW["width"] for _, box in seen
    )
    assert page.inner_text("#cell h3") == "c, 4 May 2026, 04:50"
    assert page.locator(".heat bdi").last.bounding_box()["x"] > 0, "the group's name scrolled away"


def test_running_totals_have_no_chart_of_windows(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales()
    sales.append(sales[-1])
    rows = [{**row, "window_start": None} for row in rows_of(sales, lambda sale: (0, sale.till))]
    outcome = reconcile(
        paritydrill, sales, rows, "--complete", metric={"window": "none"}, results={"mode": "upsert"}
    )
    page = show(page_of(outcome.expect(FAIL)))
    assert page.locator("#windows, #arrivals, #lateness").count() == 0
    assert page.inner_text("#cell h3") == "b, All time"
    assert sales[-1].id in run_line(paritydrill, page.inner_text("#cell .command code")).expect(PASS).stdout


def test_the_gates_index_lists_what_it_left_out(paritydrill: Product, show: Opener) -> None:
    gate = ("run", "--pipeline", ROOT / "fixtures/receipts/pipeline.yaml", "--set", "traffic.events=300")
    # Scenarios are dealt in turn, and those that are left out last. So this shard has one of each kind.
    paritydrill.judge(*gate, "--shard", f"1/{len(list(ROOT.glob('scenarios/*.yaml'))) - 1}").expect(PASS)
    page = show(paritydrill.out / "index.html")
    (skipped,) = page.locator("#skipped li").all_inner_texts()
    assert skipped.startswith("field-corruption\nit tests the contract's asserts")
    assert (page.inner_text("h1"), page.inner_text(".cause")) == ("1 of 1 runs passed", "1 left out.")
    assert_fits(page)


def sides_of(page: Page, title: str) -> list[list[str]]:
    card = page.locator("#findings .row", has_text=title)
    return [line.split("\t") for line in card.locator("tbody tr").all_inner_texts()]


def test_rows_are_side_by_side(paritydrill: Product, show: Opener) -> None:
    bids = auctions.make_bids(1, 200)
    sql = 'select bid_id, bidder, price, "at" from bids'
    metric = {"sql": sql, "key": ["bid_id"], "time": "at", "tolerance": {"price": 0.5}}
    metric["lateness"] = {"allowed": "1s"}
    rows = [{name: bid[name] for name in ("bid_id", "bidder", "price", "at")} for bid in bids]
    odd = "".join(list(TEXTS)[:-1]) + "w" * 5000
    rows[3] |= {"bidder": odd, "price": str(Decimal(bids[3]["price"]) + Decimal("0.1"))}
    rows[5] |= {"bid_id": "x" * 300}
    outcome = auctions.reconcile(paritydrill, metric, bids, [*rows, rows[7]]).expect(FAIL)
    page = show(page_of(outcome))
    assert page.inner_text("h1") == "The published rows are wrong: 1 missing, 2 extra, 1 with other values"
    key, bidder, price, _ = sides_of(page, "Other values")
    assert (key, bidder[:2]) == (["bid_id (key)", "b-3", "b-3"], ["bidder differs", bids[3]["bidder"]])
    assert bidder[2].startswith("".join(list(TEXTS.values())[:-1]))
    assert price[0] == "price", "it is within its tolerance"
    assert sides_of(page, "Missing")[0] == ["bid_id (key)", "b-5", "no row"]
    assert sides_of(page, "Too many copies")[-1] == ["copies differs", "1", "2"]
    assert page.locator("#heatmap, #windows, #arrivals, #lateness, img").count() == 0
    assert f"{outcome.report['cells']['open']} rows not judged: rows from 2026" in page.inner_text("#rows")
    assert page.locator("#rows tbody tr", has_text="b-199").text_content().endswith("the same")
    assert "Read from bids\t200" in page.inner_text("#accounting")
    for line in set(page.locator(".offer code").all_inner_texts()) - {page.inner_text("#replay code")}:
        assert "b-5" in run_line(paritydrill, line).expect(PASS).stdout or " observed " in line
    use_every_control(page)
    assert_fits(page)
    terminal = paritydrill("check", outcome.report["packet"]).stdout
    assert terminal.startswith(
        f"FAIL job: 4 of {outcome.report['cells']['compared']} rows differ from the expected rows"
    )
    assert "bid_id=b-5: missing (bidder " in terminal
    for text in (
        terminal,
        *(page_of(outcome).with_name(name).read_text() for name in ("summary.md", "junit.xml")),
    ):
        assert not any(
            word in text.replace(str(paritydrill.folder), "") for word in ("cell", "window", "figure")
        )


def test_a_row_names_its_events(paritydrill: Product, show: Opener) -> None:
    bids = auctions.make_bids(2, 200)
    rows = auctions.run_total([], [*bids, bids[50]])
    page = show(page_of(auctions.reconcile(paritydrill, auctions.TOTAL.metric, bids, rows).expect(FAIL)))
    assert page.locator("#findings .row .ids code").all_inner_texts() == ["b-50"]
    assert "Columns that differ: bids (1 row), volume (1 row)" in page.inner_text("#rows")


def test_the_catalog_draws_verdicts_and_drift(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales()
    twice = [*sales[:41], sales[40], *sales[41:]]
    history = ("--history", "history.db")
    reconcile(paritydrill, sales, rows_of(sales), "--complete", *history).expect(PASS)
    reconcile(paritydrill, twice, rows_of(twice), "--complete", *history).expect(FAIL)
    reconcile(paritydrill, sales[:3], [], *history).expect(INCONCLUSIVE)
    assert "--history" in paritydrill("catalog", "pipeline.yaml", "--html", "m.html").expect(USAGE).stderr
    assert ".html" in paritydrill("catalog", *history, "--html", "history.db").expect(USAGE).stderr
    paritydrill("catalog", *history, "--html", "site/m.html").expect(PASS)
    page = show(paritydrill.folder / "site/m.html")
    verdicts = page.locator("figure").first.locator("title").all_text_contents()
    assert [title.split(": ")[1] for title in verdicts] == ["pass", "fail", "inconclusive"]
    drift = page.locator("figure", has_text="Drift of total").locator(".run")
    marks = "runs => runs.map((run) => run.querySelector('rect')?.getAttribute('class') ?? null)"
    assert drift.evaluate_all(marks) == [None, "fill is-high", "hatched"]
    page.get_by_text("The runs").click()
    share = 100 * sales[40].amount / sum(sale.amount for sale in sales)
    assert f"1 of 8\t+{sales[40].amount:,} ({share:.2f}%)" in page.inner_text("#metric-0 table")
    use_every_control(page)
    assert_fits(page)
    page.locator("#metric-0 table a").nth(1).click()
    assert page.inner_text("#verdict .badge") == "Failed"
