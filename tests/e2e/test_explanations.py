"""Plants known faults in correct results, and holds the judge to its word: `exact` is never wrong."""

import math
import random
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from decimal import Decimal

import pytest

from tills import LATENESS, WINDOW, Sale, reconcile, rows_of, stamp

FIVE_PRICES = [Decimal(price) for price in ("4.99", "9.99", "14.50", "24.99", "49.00")]
CATALOGUE = [Decimal(int(1.1**n)) + Decimal("0.99") for n in range(1, 51)]
POPULARITY = [1 / (1 + n * 7 % 50) for n in range(50)]


def uniform(chance):
    return Decimal(chance.randint(50, 500_000)) / 100


def five_prices(chance):
    return chance.choice(FIVE_PRICES)


def log_normal(chance):
    """The median is 40.00, and two thirds lie between 14.70 and 108.70."""
    return Decimal(max(1, round(chance.lognormvariate(math.log(4000), 1)))) / 100


def basket(chance):
    """One to five of 50 products, a few of which sell most."""
    return sum(chance.choices(CATALOGUE, POPULARITY, k=chance.randint(1, 5)))


@dataclass(frozen=True)
class Setting:
    price: Callable[[random.Random], Decimal] = uniform
    large: bool = False  # cells of about 1,000 events, not 16
    count_only: bool = False
    unknown: bool = False
    most_faults: int = 2


class World:
    """Seeded traffic with stragglers, copies, corrections and records that do not count."""

    def __init__(self, seed, setting):
        self.random = random.Random(seed)
        self.setting = setting
        self.windows = 2 if setting.large else 4
        self.partitions = self.random.randint(1, 4)
        self.roles = {}
        self.serial = 0
        arrivals = []
        for _ in range(6400 if setting.large else self.random.randint(120, 260)):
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
        self.allowed = {}

    def price(self):
        return self.setting.price(self.random)

    def make_event(self):
        self.serial += 1
        second = self.random.randrange(1, self.windows * WINDOW * 1000, 2) / 1000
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
        remove = set(remove)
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
    """Something that the search does not try, so that no other event or cause may be blamed for it."""
    victims = world.random.sample(world.counted, world.random.randint(1, 3))
    kind = world.random.choice(["scale", "negate", "round", "invent", "overwrite", "regroup", "shift"])
    if kind in ("regroup", "shift"):
        victims = victims[:1]
    world.published = [sale for sale in world.published if sale not in victims]
    cause = {"regroup": "wrong_group", "shift": "wrong_window"}.get(kind)
    world.allowed = {cause: [set(), {sale.id for sale in victims}]}
    for sale in victims:
        world.published += {
            "scale": [replace(sale, amount=sale.amount * 10)],
            "negate": [replace(sale, amount=-sale.amount)],
            "round": [replace(sale, amount=Decimal(math.floor(sale.amount)))],
            "invent": [sale, replace(sale, amount=world.price())],
            "overwrite": [replace(sale, amount=world.price()) for _ in range(world.random.choice([1, 2, 5]))],
            "regroup": [replace(sale, till="a" if sale.till != "a" else "b")],
            "shift": [replace(sale, second=(sale.second + WINDOW) % (world.windows * WINDOW))],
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
    if cause in world.allowed:
        return world.allowed[cause]
    # It claims no reason, so it is true of any events that are absent.
    cause = "events_lost" if cause == "events_missing" else cause
    own = planted.get(cause, set())
    also = {
        "late_dropped": planted.get("events_lost", set()) & late,
        "duplicate_counted": planted.get("events_reprocessed", set()) & copied,
    }.get(cause, set())
    return [ids for ids in (own, own | also) if ids]


def judge_trial(product, seed, setting):
    world = World(seed, setting)
    faults = [] if setting.unknown else world.random.sample(KNOWN_FAULTS, 1 + seed % setting.most_faults)
    for fault in faults:
        fault(world)
    if setting.unknown:
        plant_unknown_fault(world)
    product = replace(product, folder=product.folder / str(seed))
    metric = {"measures": {"n": "count"}} if setting.count_only else {}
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


def judge_trials(product, trials, setting):
    """Whether each single fault was named in full. Fails if any confident finding is wrong."""
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda seed: judge_trial(product, seed, setting), range(trials)))
    assert [mistake for wrong, _ in results for mistake in wrong] == []
    solved = [solved for _, solved in results if solved is not None]
    print(f"{sum(solved)} of {len(solved)} single faults were named exactly")
    return solved


TRIALS = 1000
WEAK = {
    "count_only": Setting(count_only=True),
    "few_prices": Setting(five_prices),
    "unknown": Setting(unknown=True),
}
LOG_NORMAL = Setting(log_normal, large=True, most_faults=1)


def test_single_faults_are_named_exactly_and_none_wrongly(paritydrill_fast):
    solved = judge_trials(paritydrill_fast, TRIALS, Setting())
    assert len(solved) > 0.45 * TRIALS
    assert sum(solved) >= 0.95 * len(solved)


@pytest.mark.parametrize("variant", WEAK)
def test_weak_evidence_never_gives_a_wrong_exact(paritydrill_fast, variant):
    """tests/soak/test_naming.py runs all the trials."""
    judge_trials(paritydrill_fast, TRIALS // 4, WEAK[variant])


def test_faults_are_named_among_a_thousand_log_normal_amounts(paritydrill_fast):
    solved = judge_trials(paritydrill_fast, 30, LOG_NORMAL)
    assert sum(solved) >= 0.85 * len(solved)


def test_equal_baskets_never_give_a_wrong_exact(paritydrill_fast):
    assert any(judge_trials(paritydrill_fast, 10, Setting(basket, large=True, most_faults=1)))


@pytest.mark.parametrize("variant", ["plain", *WEAK])
def test_the_search_is_clean_under_sanitizers(paritydrill, variant):
    judge_trials(paritydrill, 15, WEAK.get(variant, Setting()))
