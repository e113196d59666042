"""Who is signed in. A password stays in this process's memory: the cookie only names a session."""

import secrets
import threading
import time
from dataclasses import dataclass, field

from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter

LONGEST_SECONDS = 12 * 3600
PAUSE_MINUTES = 5
FAILURES_FOR_A_NAME = parse(f"5 per {PAUSE_MINUTES} minutes")
FAILURES_FROM_AN_ADDRESS = parse(f"30 per {PAUSE_MINUTES} minutes")


@dataclass(frozen=True)
class Decided:
    """Enough to go back and correct it."""

    address: str
    payments: list[str]


@dataclass
class Person:
    name: str
    url: str = field(repr=False)  # of the database, with their password
    is_lead: bool = False  # as of their latest page. It only decides which links they see
    last_decided: Decided | None = None
    signed_in_at: float = field(default_factory=time.time)
    seen_at: float = field(default_factory=time.time)


class Sessions:
    def __init__(self, idle_minutes: float) -> None:
        self._idle_seconds = idle_minutes * 60
        self._people: dict[str, Person] = {}
        self._lock = threading.Lock()

    def begin(self, person: Person) -> str:
        key = secrets.token_urlsafe()
        with self._lock:
            self._people[key] = person
        return key

    def find(self, key: str) -> Person | None:
        """Any request also forgets everyone whose time is up."""
        now = time.time()
        with self._lock:
            self._people = {
                its_key: person
                for its_key, person in self._people.items()
                if now - person.seen_at < self._idle_seconds
                and now - person.signed_in_at < LONGEST_SECONDS
            }
            if found := self._people.get(key):
                found.seen_at = now
            return found

    def end(self, key: str) -> None:
        with self._lock:
            self._people.pop(key, None)


class Throttle:
    def __init__(self) -> None:
        self._limiter = MovingWindowRateLimiter(MemoryStorage())

    def may_try(self, name: str, address: str) -> bool:
        is_below = self._limiter.test
        return is_below(FAILURES_FOR_A_NAME, name) and is_below(FAILURES_FROM_AN_ADDRESS, address)

    def failed(self, name: str, address: str) -> None:
        self._limiter.hit(FAILURES_FOR_A_NAME, name)
        self._limiter.hit(FAILURES_FROM_AN_ADDRESS, address)

    def succeeded(self, name: str) -> None:
        self._limiter.clear(FAILURES_FOR_A_NAME, name)
