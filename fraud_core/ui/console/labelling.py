"""The console's words for what the database stores."""

import re
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from markupsafe import Markup

from fraud_core.privacy import TOKEN
from fraud_core.settings import Settings

# A status or an event, with its words and the colour of its badge.
BADGES = {
    "open": ("Open", "notice"),
    "not_reached": ("Not reached", "notice"),
    "overflow": ("Beyond capacity", ""),
    "fraud": ("Fraud", "attention"),
    "genuine": ("Genuine", "ok"),
    "charged_back": ("Charged back", "attention"),
    "defrauded": ("Defrauded", "attention"),
    "blocked": ("Blocked", "attention"),
}


def filters(settings: Settings) -> dict[str, Callable[..., str]]:
    zone = ZoneInfo(settings.timezone)

    def short_moment(instant: datetime) -> str:
        local = instant.astimezone(zone)
        return f"{local.day} {local:%b %H:%M}"

    return {"badge": badge, "card": card, "source": source, "short_moment": short_moment}


def badge(status: str) -> Markup:
    words, colour = BADGES.get(status, (status.capitalize(), ""))
    return Markup('<span class="state %s">%s</span>') % (colour, words)


def card(card_id: str | None) -> str:
    """A token by the four digits that its holder knows."""
    if card_id is None:
        return "No card"
    return f"Card ending {card_id[-4:]}" if re.fullmatch(TOKEN, card_id) else f"Card {card_id}"


def source(name: str) -> str:
    kind, _, rule = name.partition(":")
    return "Blocked card" if kind == "block" else f"{kind.capitalize()} {rule}".strip()
