"""The stock scenarios of edge cases: a sound job passes each, and each catches a bug of its own."""

import shlex
import sys
from pathlib import Path
from typing import Any

import pytest

from product import FAIL, PASS, Outcome, Product

CONTRACT: dict[str, Any] = {
    "events": {"id": "id", "time": "at", "key": "shop", "fields": {"shop": "string"}, "dedup": {}},
    "metrics": [
        {
            "name": "takings",
            "window": {"size": "1d", "zone": "Europe/Berlin"},
            "group_by": ["shop"],
            "measures": {"n": "count", "total": {"sum": "amount"}, "top": {"max": "amount"}},
            "lateness": {"allowed": "5m"},
            "asserts": ["total >= 0"],
        }
    ],
}
SMALL_CACHE_TEST = ["--set", "faults.0.edge_duplicates.between=600"]

# The scenario, a bug, and what the report says of it.
BUGS = [
    (
        "awkward-numbers",
        "max-from-0",
        "negative values of amount; if real events never have them, declare amount with `min: 0`",
    ),
    (
        "awkward-text",
        "latin-1",
        "text that is not ASCII in shop; if real events never have them, declare shop with `plain: true`",
    ),
    ("null-fields", "null-crashes", "the pipeline died when the drill had got to only nulls in amount"),
    ("other-spellings", "offset-ignored", "times with an offset in at"),
    ("malformed-fields", "no-id-counts", "events with no id"),
    ("changed-duplicates", "by-bytes", "copies that were serialised again"),
    ("duplicates-elsewhere", "by-partition", "copies on another partition"),
    ("duplicates-much-later", "small-cache", "copies after many other events"),
    ("restart-twice", "ids-not-saved", "copies and corrections after it"),
    ("restart-twice", "resumes-at-end", "events during a restart"),
    ("restart-as-window-closes", "rows-after-commit", "a kill as a window closed"),
    ("restart-with-awkward-values", "groups-saved-as-text", "a restart between events with odd text in shop"),
    ("very-late-events", "forgets-closed", "events that are days or weeks late"),
    ("last-moment-events", "short-wait", "late events just inside the allowed lateness"),
    ("calendar", "24-hours", "the day when the clocks go back"),
]


def drill(product: Product, scenario: str, bug: str, *flags: str) -> Outcome:
    pipeline = {
        "contract": CONTRACT,
        "command": "exec " + shlex.join([sys.executable, str(Path(__file__).with_name("edge_job.py")), bug]),
        "ready": {"log": "reading"},
        "watermark": {"scope": "min"},
        "drain": {"settle": "300ms"},
    }
    shorter = SMALL_CACHE_TEST if scenario == "duplicates-much-later" else []
    path = product.write("pipeline.yaml", pipeline)
    return product.judge("run", scenario, "--pipeline", path, "--cluster", "embedded", *shorter, *flags)


@pytest.mark.parametrize(("scenario", "bug", "note"), BUGS, ids=[bug for _, bug, _ in BUGS])
def test_only_the_job_with_the_bug_fails(
    paritydrill_fast: Product, scenario: str, bug: str, note: str
) -> None:
    drill(paritydrill_fast, scenario, "none").expect(PASS)
    notes = drill(paritydrill_fast, scenario, bug).expect(FAIL).report["notes"]
    assert any(note in each for each in notes), notes


def test_a_watermark_must_wait_for_a_partition_that_has_sent_nothing(paritydrill_fast: Product) -> None:
    drill(paritydrill_fast, "lagging-partition", "none").expect(PASS)
    drill(paritydrill_fast, "lagging-partition", "seen-partitions").expect(FAIL)


def test_the_hint_that_a_failure_names_rules_it_out(paritydrill: Product) -> None:
    hint = "contract.events.fields.amount={type: decimal, min: 0}"
    drill(paritydrill, "awkward-numbers", "max-from-0", "--set", hint).expect(PASS)


def test_no_hint_is_offered_where_ordinary_events_go_wrong_too(paritydrill: Product) -> None:
    report = drill(paritydrill, "awkward-numbers", "utc-days").expect(FAIL).report
    assert not any("declare" in each for each in report["notes"])
