"""report.html and the index, in headless Chromium."""

import re
from decimal import Decimal
from pathlib import Path

import pytest
from playwright.sync_api import Browser

from hostile import TEXTS, reconcile_hostile
from pages import NARROW, WIDE, Opener, assert_fits, page_of, settle, use_every_control, watch
from product import FAIL, INCONCLUSIVE, PASS, Product
from tills import MIDNIGHT, WINDOW, Sale, pipeline_of, reconcile, rows_of, stamp, steady_sales

SMALL = ("--set", "traffic.events=3000")


def test_a_request_or_an_error_would_be_noticed(browser: Browser, tmp_path: Path) -> None:
    (tmp_path / "bad.html").write_text("<img src=a.png><script>nothing()</script>")
    complaints: list[str] = []
    page = watch(browser, complaints)
    page.goto((tmp_path / "bad.html").as_uri())
    page.context.close()
    assert {"request", "error"} <= {each.split(":")[0] for each in complaints}


def test_a_square_of_the_heatmap_opens_into_its_events(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales()
    copy, late = sales[35], Sale("straggler", 100, Decimal("8765.43"), "a")
    arrived = [*sales[:36], copy, *sales[36:70], late, *sales[70:]]
    outcome = reconcile(paritydrill, arrived, rows_of([*sales, copy]), "--complete").expect(FAIL)
    page = show(page_of(outcome))
    for square, cause, blamed, difference in [
        ("b, 4 May 2026, 00:10: Too high", "duplicate_counted", copy, f"+{copy.amount:,}"),
        ("a, 4 May 2026, 00:00: Too low", "late_dropped", late, "−8,765.43"),
    ]:
        page.get_by_role("button", name=square).click()
        assert page.locator("#cell .ids code").all_inner_texts() == [blamed.id]
        assert cause in page.inner_text("#cell")
        assert difference in page.inner_text("#cell")
    page.get_by_role("button", name="b, 4 May 2026, 00:20: Right").click()
    listed = set(page.locator("#cell td code").all_inner_texts())
    assert listed
    assert listed <= {sale.id for sale in sales if sale.cell == (2 * WINDOW, "b")}
    page.keyboard.press("ArrowUp")
    assert page.inner_text("#cell h3") == "a, 4 May 2026, 00:20"
    assert "straggler: late_dropped" in page.locator("#arrivals path title").all_text_contents()
    use_every_control(page)


@pytest.mark.parametrize(
    ("flag", "code", "label", "cause"),
    [
        ("seed=1", PASS, "Passed", "agrees with a recount of the events"),
        ("pipeline.defect=no_dedup", FAIL, "Failed", "Duplicate events were counted"),
        ("faults.1.duplicate_burst.at=99 windows", INCONCLUSIVE, "Inconclusive", "touched no event"),
    ],
)
def test_the_first_screen_says_it_all(
    paritydrill_fast: Product, show: Opener, flag: str, code: int, label: str, cause: str
) -> None:
    outcome = paritydrill_fast.judge("run", "fault-recovery", *SMALL, "--set", flag).expect(code)
    page = show(page_of(outcome))
    assert page.inner_text("#verdict .badge") == label
    assert cause in page.inner_text("#verdict .cause")
    owner, next_step = page.locator("#verdict .actions > :not(.unjudged) dd").all_inner_texts()
    assert (owner, next_step) == ("payments-data (#payments-oncall)", outcome.report["brief"]["next_step"])
    assert "finance-close" in page.inner_text("#accounting")
    assert page.inner_text("#replay code") == f"paritydrill replay {outcome.report['packet']}"
    backgrounds = set()
    for size, scheme in [(WIDE, "light"), (NARROW, "dark")]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        settle(page)
        box = page.locator("#verdict .actions").bounding_box()
        assert box["y"] + box["height"] <= size["height"]
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2
    use_every_control(page)
    assert "hourly_sales" in page.inner_text("#contract")
    assert page.is_visible("#verdict .totals") == (code != INCONCLUSIVE)
    assert page.is_visible("#verdict .unjudged") == (code == INCONCLUSIVE)
    assert not page.get_by_role("link", name="All runs").is_visible()
    assert_fits(page)


def test_what_is_open_missing_or_unobserved_is_not_zero(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales()
    rows = rows_of(sale for sale in sales if sale.cell[0] < 3 * WINDOW and sale.cell != (0, "a"))
    page = show(page_of(reconcile(paritydrill, sales, rows).expect(FAIL)))
    for square, published, difference in [
        ("a, 4 May 2026, 00:00: No row published", "no row", "−15"),
        ("a, 4 May 2026, 00:30: Still open", "no row yet", "not judged"),
    ]:
        page.get_by_role("button", name=square).click()
        row = page.locator("#cell tbody tr").first.locator("td").all_inner_texts()
        assert row == ["n", "15", published, difference]
    assert "Still open, and in no total: 2." in page.inner_text("#verdict")
    assert "not observed" in page.inner_text("#timeline")
    assert re.search(r"Dead letters\s+not observed", page.inner_text("#accounting"))


def test_a_provisional_row_says_so(paritydrill: Product, show: Opener) -> None:
    sales = steady_sales()
    rows = [
        {**row, "state": "final" if row["window_start"] < stamp(1800) else "provisional"}
        for row in rows_of(sales)
    ]
    outcome = reconcile(paritydrill, sales, rows, results={"mode": "upsert", "status": "state"})
    page = show(page_of(outcome.expect(PASS)))
    page.get_by_role("button", name="b, 4 May 2026, 00:30: ").click()
    assert "row is provisional" in page.inner_text("#cell")


def test_a_run_with_nothing_to_compare_is_drawn(paritydrill: Product, show: Opener) -> None:
    page = show(page_of(reconcile(paritydrill, steady_sales(1), []).expect(INCONCLUSIVE)))
    assert not page.is_visible("#verdict .totals")
    use_every_control(page)


def test_users_text_stays_text(paritydrill: Product, show: Opener) -> None:
    reconcile_hostile(paritydrill, list(TEXTS)).expect(FAIL)
    page = show(paritydrill.out / "contract/report.html")
    seen = {}
    for square in page.locator("#heatmap [data-tile]").all():
        square.dispatch_event("click")
        seen[page.text_content("#cell h3 bdi")] = page.text_content("#cell .ids code")
    assert seen == {shown: f"id-{shown}" for shown in TEXTS.values()}
    use_every_control(page)
    assert page.inner_text("#verdict dd >> nth=1") == "<b>@all</b> | ]]> \\x1b[0m"
    assert "<i>events|.jsonl" in page.inner_text("#accounting")
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)


def test_the_index_leads_to_each_run_and_is_never_overwritten(paritydrill: Product, show: Opener) -> None:
    small = {"traffic": {"events": 300}}
    copies = {**small, "faults": [{"duplicate_burst": {"at": "1.5 windows"}}]}
    paritydrill.write("drills/a.yaml", small)
    paritydrill.write("drills/b <b>#?.yaml", copies)
    paritydrill.write("drills/c.yaml", small)
    command = ("run", "drills", "--set", "pipeline.defect=no_dedup", "--out", "out")
    assert "All the reports: out/index.html\n" in paritydrill(*command, "--jobs", 3).expect(FAIL).stdout
    paritydrill(*command, "--fail-fast").expect(FAIL)
    page = show(paritydrill.out / "index-2.html")
    assert page.inner_text(".verdict .cause") == "1 passed; 1 not started."
    page = show(paritydrill.out / "index.html")
    assert page.inner_text("h1") == "1 of 3 runs failed"
    assert page.locator(".runs a").all_inner_texts() == ["b <b>#?", "a", "c"]
    page.locator(".runs a").first.click()
    assert page.inner_text("#verdict .badge") == "Failed"
    for run, index in [("a", "index.html"), ("a-2", "index-2.html")]:
        show(paritydrill.out / run / "report.html").get_by_role("link", name="All runs").click()
        page.wait_for_url((paritydrill.out / index).as_uri())


def test_a_million_cells_fit_and_the_wrong_one_is_shown(paritydrill_fast: Product, show: Opener) -> None:
    product, side, culprit = paritydrill_fast, range(1000), (617, 733)
    with (product.folder / "e").open("w") as events, (product.folder / "r").open("w") as rows:
        for w in side:
            at = int(MIDNIGHT.timestamp() + w * WINDOW) * 1000
            events.writelines(f'{{"id":"{w}-{t}","at":{at},"till":"t{t}"}}\n' for t in side)
            kept = (t for t in side if (w, t) != culprit)
            rows.writelines(f'{{"window_start":{at},"till":"t{t}","n":1}}\n' for t in kept)
    pipeline = pipeline_of(metric={"measures": {"n": "count"}})
    pipeline["contract"]["events"] = {"id": "id", "time": {"field": "at", "format": "epoch_ms"}}
    files = (product.write("p.yaml", pipeline), "--events", "e", "--results", "r")
    outcome = product.judge("reconcile", *files, "--complete").expect(FAIL)
    assert outcome.report["cells"]["compared"] == 1_000_000
    assert page_of(outcome).stat().st_size < 5_000_000
    page = show(page_of(outcome))
    assert page.locator("*").count() < 30_000
    page.locator("#heatmap button.is-missing").click()
    assert page.inner_text("#cell h3") == "t733, 8 May 2026, 06:50"
    assert "617-733" in page.inner_text("#cell")
    assert "groups with the fewest problems share the heatmap's last row" in page.inner_text("#left-out")
