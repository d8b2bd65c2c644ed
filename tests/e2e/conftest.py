import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Generator, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from pages import Opener, settle, watch
from product import BINARY, FAST_BINARY, PASS, Product

# A shell ignores SIGINT in what it starts in the background, and the product would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def product_in(folder: Path, binary: Path) -> Product:
    # Its own state, so that no test finds or stops the developer's local cluster.
    return Product(binary, folder, {**os.environ, "PARITYDRILL_STATE": str(folder / "state")})


@pytest.fixture
def paritydrill(tmp_path: Path) -> Product:
    """$PARITYDRILL, which `./dev test` builds with sanitizers."""
    return product_in(tmp_path, BINARY)


@pytest.fixture
def paritydrill_fast(tmp_path: Path) -> Product:
    """$PARITYDRILL_FAST, the optimised build, for heavy tests."""
    return product_in(tmp_path, FAST_BINARY)


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    """The bootstrap address of a real Apache Kafka on loopback: $PARITYDRILL_TEST_KAFKA, or one made here."""
    if address := os.environ.get("PARITYDRILL_TEST_KAFKA"):
        yield address
        return
    owner = product_in(tmp_path_factory.mktemp("kafka"), FAST_BINARY)
    try:
        yield owner("cluster", "up", timeout=600).expect(PASS).stdout.strip()
    finally:
        owner("cluster", "down").expect(PASS)


@pytest.fixture
def busy_cores() -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in os.sched_getaffinity(0)]
    yield
    for spinner in spinners:
        spinner.kill()
        spinner.wait()


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        program = shutil.which("chromium")
        assert program is not None, "chromium is not on PATH"
        yield playwright.chromium.launch(
            executable_path=program, args=["--host-resolver-rules=MAP * ~NOTFOUND"], timeout=300_000
        )


@pytest.fixture
def show(browser: Browser) -> Iterator[Opener]:
    complaints: list[str] = []
    page = watch(browser, complaints)

    def go(path: Path) -> Page:
        page.goto(path.as_uri())
        settle(page)
        return page

    yield go
    page.context.close()
    assert complaints == []


def refuse_skip(report: pytest.TestReport | pytest.CollectReport) -> None:
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"a skip is a failure in CI: {report.longrepr}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    refuse_skip(report)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    refuse_skip(report)
    return report
