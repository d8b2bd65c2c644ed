"""What a run that did not finish has left in its output folder."""

import sqlite3
from contextlib import closing
from typing import Any

from product import INCONCLUSIVE, PASS, Product


def verdict_of_remains(product: Product, whole: Any) -> int | None:
    """The exit code of `check`, or None if there is no packet. `whole` is the report of the finished run."""
    packets = list(product.out.glob("*/packet.db"))
    if not packets:
        return None
    (packet,) = packets
    outcome = product("check", packet, "--json")
    with closing(sqlite3.connect(packet)) as database:
        assert database.execute("pragma integrity_check").fetchall() == [("ok",)]
    if outcome.code == PASS:
        facts = ("snapshot", "events", "cells")
        assert [outcome.report[fact] for fact in facts] == [whole[fact] for fact in facts]
    else:
        assert "incomplete" in outcome.expect(INCONCLUSIVE).report["summary"]
        assert not (packet.parent / "report.json").exists()
    return outcome.code
