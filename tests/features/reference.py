"""Every feature, worked out in the slow and obvious way."""

import math
import statistics
from types import SimpleNamespace

from tests.features.made_up import COMPARED, DAY, ZONE, is_known


def as_seen(rows, labels, delay, version, behind=0):
    """The window, and before it the frauds that are remembered. Oldest first."""
    seen, old = [], []
    for row in (SimpleNamespace(**row) for row in rows):
        row.age = (DAY - row.business_day).days
        if row.age < 0 or row.first_night > DAY:
            continue
        said = [each for each in labels if each[0] == row.row_id and is_known(each, delay)]
        said = said if row.age > 0 else []
        report, verdict = ([e[2] for e in said if e[-1] == kind][:1] for kind in (False, True))
        row.fraud = report == [True] or (version == 1 and verdict == [True])
        row.found = verdict == [True] and not row.fraud
        row.cleared = bool(said) and not row.fraud and not row.found
        judged = row.age >= delay + behind or (version == 1 and row.cleared)
        row.genuine = row.age > 0 and judged and not row.fraud and not row.found
        row.paid = row.approved and row.amount > 0
        row.usual = row.paid and row.age > 0 and not row.fraud
        row.at, row.size = row.occurred_at.timestamp(), abs(row.amount)
        if row.age < max(delay, 1) + 30:
            seen.append(row)
        elif row.age < 180 and (row.fraud or row.found):
            old.append(row)
    return seen, old


def ratio(above, below):
    return above / below if below else None


def days_seen(seen, days):
    return len({row.age for row in seen if row.age < days})


def known_frauds(me, same, lag):
    frauds = [row.at for row in same if row.fraud]
    last_genuine = max((row.at for row in same if row.genuine), default=None)
    run = [at for at in frauds if last_genuine is None or at > last_genuine]
    yield "run_length", len(run)
    for name, at in {
        "first_fraud": min(frauds, default=None),
        "last_fraud": max(frauds, default=None),
        "last_genuine": last_genuine,
        "run_start": min(run, default=None),
    }.items():
        yield f"days_since_{name}", at and (me.at - at) / 86_400
    for days in (1, 7, 30):
        judged = [r.fraud for r in same if r.age < lag + days and (r.fraud or r.genuine)]
        yield f"frauds_{days}d", sum(judged)
        yield f"fraud_rate_{days}d", ratio(sum(judged), len(judged))
    yield "declines_1d", sum(row.age == 0 and not row.approved for row in same)


def of_card(me, same, seen):
    usual = [row.size for row in same if row.usual]
    usual = statistics.median(usual) if usual else None
    yield "usual_amount", usual
    yield "amount_to_usual", ratio(me.size, usual)
    largest = max((row.size for row in same if row.genuine and row.paid), default=None)
    yield "amount_to_largest", ratio(me.size, largest)
    for minutes in (10, 60, 1440):
        within = [row for row in same if 0 <= me.at - row.at < minutes * 60]
        yield f"count_{minutes}m", len(within)
        yield f"spend_{minutes}m", sum(row.size for row in within if row.paid)
    for days in (1, 7, 30):
        within = [row for row in same if row.age < days]
        yield f"count_{days}d", len(within) / days_seen(seen, days)
        yield f"spend_{days}d", sum(r.size for r in within if r.paid) / days_seen(seen, days)
    for days in (1, 7, 14):
        yield (
            f"unusual_{days}d",
            sum(bool(usual) and r.size > 3 * usual for r in same if r.age < days),
        )
    gaps = [(row.at - me.at) / 60 for row in same if row is not me]
    yield "count_next_hour", sum(0 < gap <= 60 for gap in gaps)
    yield "minutes_since_previous", min((-gap for gap in gaps if gap <= 0), default=None)
    yield "minutes_until_next", min((gap for gap in gaps if gap > 0), default=None)
    yield "largest_today", max(row.size for row in same if row.age == 0)
    yield "smallest_today", min(row.size for row in same if row.age == 0)
    yield "largest_lately", max((row.size for row in same if row.age in (1, 2)), default=None)


def of_shop(same, seen):
    daily = sum(row.age < 30 for row in same) / days_seen(seen, 30)
    yield "count_30d", daily
    yield "busyness", sum(row.age == 0 for row in same) / daily


def of_kind(same, seen):
    def judged(rows):
        return [row.fraud for row in rows if row.fraud or row.genuine]

    expected = statistics.mean(judged(seen)) * len(judged(same))
    yield "fraud_lift", (sum(judged(same)) + 2) / (expected + 2)
    yield "share", len(same) / len(seen)


def of_shop_or_kind(me, same, seen):
    usual = [math.log1p(row.size) for row in same if row.usual]
    yield "amount_to_usual", me.size / math.expm1(statistics.mean(usual)) if usual else None
    earlier = [row for row in seen if me.card_id and row.card_id == me.card_id and row.age > 0]
    yield "share_of_card", ratio(sum(row in same for row in earlier), len(earlier))


def released_features(me, seen, lag):
    cards, shops, kinds = (
        [row for row in seen if getattr(row, key) == getattr(me, key)]
        for key in ("card_id", "shop", "kind")
    )
    families = {
        "card_id": [*of_card(me, cards, seen), *known_frauds(me, cards, lag)],
        "shop": [
            *of_shop(shops, seen),
            *known_frauds(me, shops, lag),
            *of_shop_or_kind(me, shops, seen),
        ],
        "kind": [*of_kind(kinds, seen), *of_shop_or_kind(me, kinds, seen)],
    }
    return {
        "amount": me.amount,
        "amount.cents": round(me.size * 100) % 100,
        "occurred_at.hour": me.occurred_at.astimezone(ZONE).hour,
        "approved": float(me.approved),
        "risk": me.risk,
        "kind": me.kind,
        "before": me.before,
        "after": me.after,
    } | {
        f"{key}.{name}": value if key == "kind" or getattr(me, key) else None
        for key, family in families.items()
        for name, value in family
    }


def number_series(rows):
    for place, row in enumerate(rows):
        leading = [
            earlier
            for earlier in rows[:place]
            if row.card_id
            and earlier.card_id == row.card_id
            and abs(earlier.before - earlier.amount - row.before) < 0.001
        ]
        row.series = leading[-1].series if leading else place


def of_memory(same, old, lag):
    frauds = sum(row.fraud for row in old + same)
    yield "frauds_180d", frauds
    yield "fraud_rate_180d", ratio(frauds, frauds + sum(row.genuine for row in same))
    yield "verdict_frauds_180d", sum(row.found for row in old + same)
    verdicts = [row.found for row in same if row.age < lag and (row.found or row.cleared)]
    yield "verdict_share", ratio(sum(verdicts), len(verdicts))


def of_link(me, same, seen, lag):
    every = dict([*known_frauds(me, same, lag), *of_card(me, same, seen)])
    every["amount_to_usual"] = dict(of_shop_or_kind(me, same, seen))["amount_to_usual"]
    wanted = "fraud_rate_7d fraud_rate_30d count_1d count_7d count_30d days_since_last_fraud"
    wanted += " days_since_last_genuine minutes_since_previous minutes_until_next amount_to_usual"
    yield from ((name, every[name]) for name in wanted.split())
    yield "days_since_first_seen", (me.at - same[0].at) / 86_400


def of_numbers(me, same):
    def above(mine, other):
        return None if None in (mine, other) else mine - other

    others = [row.risk for row in same if row is not me and row.risk is not None]
    yield "risk.above_usual", above(me.risk, statistics.mean(others) if others else None)
    previous = [row for row in same if row.at < me.at][-1:]
    for name in ("amount", "risk"):
        other = getattr(previous[0], name) if previous else None
        yield f"{name}.above_previous", above(getattr(me, name), other)


def of_resemblance(me, same, old, seen):
    week = [row for row in seen if row.age < 7]

    def likeness(other):
        shared = [name for name in COMPARED if getattr(other, name) == getattr(me, name)]
        shares = (statistics.mean(getattr(r, n) == getattr(me, n) for r in week) for n in shared)
        return sum(round(-16 * math.log(share)) / 16 for share in shares)

    best = {}
    for kind in ("fraud", "genuine"):
        compared = [row for row in old + same if getattr(row, kind)][-48:]
        best[kind] = max(map(likeness, compared), default=None)
        yield f"like_{kind}", best[kind]
        yield f"unlike_{kind}", likeness(me) - best[kind] if compared else None
    yield (
        "closer_to_fraud",
        None if best["fraud"] is None else best["fraud"] - (best["genuine"] or 0),
    )


def later_features(me, seen, old, lag, behind):
    def sharing(*key):
        return [
            [r for r in rows if all(vars(r)[n] == vars(me)[n] for n in key)] for rows in (seen, old)
        ]

    cards, shops = sharing("card_id"), sharing("shop")
    families = {
        "card_id": [
            *of_memory(*cards, lag),
            *of_numbers(me, cards[0]),
            *of_resemblance(me, *cards, seen),
        ],
        "shop": [
            *of_memory(*shops, lag),
            ("distinct_card_id_1d", len({r.card_id for r in shops[0] if r.age < 1})),
            ("distinct_card_id_30d", len({r.card_id for r in shops[0] if r.age < 30})),
        ],
    }
    for name in ("card_id+kind", "shop+risk", "~series"):
        same, before = sharing(*name.strip("~").split("+"))
        families[name] = [*of_memory(same, before, lag), *of_link(me, same, seen, lag)]
    has_key = {"card_id": me.card_id, "card_id+kind": me.card_id, "shop": me.shop}
    change = None if me.after is None else round(abs(me.before - me.after) - me.size, 2)
    return {
        "labels.days_behind": behind,
        "before.amount_share": me.size / me.before,
        "before.amount_gap": abs(me.size - me.before),
        "before.unexplained.after": change,
    } | {
        f"{key}.{name}": value if has_key.get(key, True) else None
        for key, family in families.items()
        for name, value in family
    }
