"""Plants known faults in correct results, and holds the judge to its word: `exact` is never wrong."""

import math
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from decimal import Decimal

import pytest

from tills import LATENESS, WINDOW, Sale, reconcile, rows_of, stamp

TRIALS = 1000
FIVE_PRICES = [Decimal(price) for price in ("4.99", "9.99", "14.50", "24.99", "49.00")]


class World:
    """Seeded traffic with stragglers, copies, corrections and records that do not count."""

    def __init__(self, seed, few_prices):
        self.random = random.Random(seed)
        self.few_prices = few_prices
        self.partitions = self.random.randint(1, 4)
        self.roles = {}
        self.serial = 0
        arrivals = []
        for _ in range(self.random.randint(120, 260)):
            arrivals += self.make_event()
        self.sales = [sale for _, sale in sorted(arrivals, key=lambda pair: pair[0])]
        self.reached = {}
        clock = 0
        for sale in self.sales:
            self.reached[sale] = clock
            clock = max(clock, sale.second)
        self.counted = self.having("counted")
        self.published = list(self.counted)
        self.truth = {}

    def price(self):
        if self.few_prices:
            return self.random.choice(FIVE_PRICES)
        return Decimal(self.random.randint(50, 500_000)) / 100

    def make_event(self):
        self.serial += 1
        second = self.random.randrange(1, 4 * WINDOW * 1000, 2) / 1000
        sale = Sale(
            f"e{self.serial}",
            second,
            self.price(),
            self.random.choice("abc"),
            self.random.randrange(self.partitions),
        )
        roll = self.random.random()
        arrives = second + (self.random.uniform(WINDOW, 2 * WINDOW) if roll < 0.04 else 0)
        self.roles[sale] = "counted"
        if 0.04 <= roll < 0.07:
            copy = replace(sale)
            self.roles[copy] = "copy"
            return [(arrives, sale), (arrives + 0.5, copy)]
        if 0.07 <= roll < 0.10:
            newer = replace(sale, amount=sale.amount + self.price(), fields={"revision": 2})
            self.roles |= {sale: "superseded", newer: "counted"}
            return [(arrives, sale), (arrives + 0.001, newer)]
        if 0.10 <= roll < 0.16:
            sale.fields = {"kind": "test"} if roll < 0.13 else {"schema": 7}
            self.roles[sale] = "filtered" if roll < 0.13 else "rejected"
        return [(arrives, sale)]

    def having(self, role):
        return [sale for sale in self.sales if self.roles[sale] == role]

    def is_late(self, sale, allowed=0):
        return self.reached[sale] >= sale.cell[0] + WINDOW + allowed

    def plant(self, cause, add=(), remove=()):
        # A second fault leaves the first one's events alone, so that each has one true story.
        taken = set().union(*self.truth.values())
        add, remove = ([sale for sale in sales if sale.id not in taken] for sales in (add, remove))
        for sale in [*add, *remove]:
            self.truth.setdefault((stamp(sale.cell[0]), sale.till, cause), set()).add(sale.id)
        self.published = [sale for sale in self.published if sale not in remove] + list(add)

    def some(self, sales):
        """All of them, as a missing step would have it, or just one."""
        return sales if self.random.random() < 0.5 else self.random.sample(sales, min(1, len(sales)))

    def run_of_offsets(self):
        partition = self.random.randrange(self.partitions)
        lane = [sale for sale in self.counted if sale.partition == partition]
        start = self.random.randrange(len(lane))
        return lane[start : start + self.random.randint(1, 8)]


def drop_late(world):
    world.plant("late_dropped", remove=world.some([s for s in world.counted if world.is_late(s, LATENESS)]))


def count_copies(world):
    world.plant("duplicate_counted", add=world.some(world.having("copy")))


def lose_a_run(world):
    world.plant("events_lost", remove=world.run_of_offsets())


def reprocess_a_run(world):
    world.plant("events_reprocessed", add=world.run_of_offsets())


def count_filtered(world):
    world.plant("filter_mismatch", add=world.some(world.having("filtered")))


def count_rejected(world):
    world.plant("malformed_counted", add=world.some(world.having("rejected")))


def ignore_corrections(world):
    old = world.some(world.having("superseded"))
    world.plant("stale_correction", add=old, remove=[s for s in world.counted if s.id in {o.id for o in old}])


KNOWN_FAULTS = [
    drop_late,
    count_copies,
    lose_a_run,
    reprocess_a_run,
    count_filtered,
    count_rejected,
    ignore_corrections,
]


def plant_unknown_fault(world):
    """Something that is in no cause's table, so that no event may be blamed with confidence."""
    victims = world.random.sample(world.counted, world.random.randint(1, 3))
    kind = world.random.choice(["scale", "negate", "round", "invent", "overwrite", "regroup", "shift"])
    if kind in ("regroup", "shift"):
        victims = victims[:1]
    world.published = [sale for sale in world.published if sale not in victims]
    for sale in victims:
        world.published += {
            "scale": [replace(sale, amount=sale.amount * 10)],
            "negate": [replace(sale, amount=-sale.amount)],
            "round": [replace(sale, amount=Decimal(math.floor(sale.amount)))],
            "invent": [sale, replace(sale, amount=world.price())],
            "overwrite": [replace(sale, amount=world.price()) for _ in range(world.random.choice([1, 2, 5]))],
            "regroup": [replace(sale, till="a" if sale.till != "a" else "b")],
            "shift": [replace(sale, second=(sale.second + WINDOW) % (4 * WINDOW))],
        }[kind]


def true_stories(world, finding):
    """The sets of IDs that a confident finding may name.

    Where one set fits two causes, the more specific wins: late before lost, a copy before reprocessed.
    """
    cell = finding["window_start"], (finding["group"] or {}).get("till")
    planted = {cause: ids for (*place, cause), ids in world.truth.items() if tuple(place) == cell}
    late = {sale.id for sale in world.counted if world.is_late(sale)}
    copied = {sale.id for sale in world.having("copy")}
    cause = finding["cause"]
    own = planted.get(cause, set())
    also = {
        "late_dropped": planted.get("events_lost", set()) & late,
        "duplicate_counted": planted.get("events_reprocessed", set()) & copied,
    }.get(cause, set())
    return [own, own | also]


def judge_trial(product, seed, few_prices, count_only, unknown):
    world = World(seed, few_prices)
    faults = [] if unknown else world.random.sample(KNOWN_FAULTS, 1 + seed % 2)
    for fault in faults:
        fault(world)
    if unknown:
        plant_unknown_fault(world)
    product = replace(product, folder=product.folder / str(seed))
    metric = {"measures": {"n": "count"}} if count_only else {}
    outcome = reconcile(product, world.sales, rows_of(world.published), "--complete", metric=metric)
    shutil.rmtree(product.folder)

    findings = outcome.report["findings"]
    confident = [
        f for f in findings if f["evidence"] in ("exact", "proven") and f["cause"] != "window_missing"
    ]
    wrong = [(seed, f) for f in confident if set(f["event_ids"]) not in true_stories(world, f)]
    solved = None
    if len(faults) == 1 and world.truth:
        named = {name for finding in confident for name in finding["event_ids"]}
        solved = (
            outcome.code == 1
            and named == set().union(*world.truth.values())
            and len(confident) == len(findings)
        )
    return wrong, solved


def judge_trials(product, trials=TRIALS, few_prices=False, count_only=False, unknown=False):
    with ThreadPoolExecutor(2) as pool:
        results = list(
            pool.map(lambda seed: judge_trial(product, seed, few_prices, count_only, unknown), range(trials))
        )
    assert [mistake for wrong, _ in results for mistake in wrong] == []
    return [solved for _, solved in results if solved is not None]


def test_single_faults_are_named_exactly_and_none_wrongly(paritydrill_fast):
    solved = judge_trials(paritydrill_fast)
    print(f"{sum(solved)} of {len(solved)} single faults were named exactly")
    assert len(solved) > 0.45 * TRIALS
    assert sum(solved) >= 0.95 * len(solved)


@pytest.mark.parametrize("variant", ["count_only", "few_prices", "unknown"])
def test_weak_evidence_never_gives_a_wrong_exact(paritydrill_fast, variant):
    solved = judge_trials(paritydrill_fast, **{variant: True})
    print(f"{variant}: {sum(solved)} of {len(solved)} single faults were named exactly")


@pytest.mark.parametrize(
    "variant", [{}, {"count_only": True}, {"few_prices": True}, {"unknown": True}], ids=str
)
def test_the_search_is_clean_under_sanitizers(paritydrill, variant):
    judge_trials(paritydrill, trials=15, **variant)
