"""What a page works with: the person, and the workspace as their own login reaches it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl
from flask import current_app, g
from flask_wtf import FlaskForm

from fraud_core import privacy
from fraud_core.errors import DatabaseFailed, FraudError
from fraud_core.settings import read_settings
from fraud_core.store import personal
from fraud_core.store.database import Transaction
from fraud_core.ui.console.sessions import Person, Sessions, Throttle
from fraud_core.workspace import Workspace


@dataclass(frozen=True)
class Site:
    """All that outlasts a request."""

    workspace: Workspace
    sessions: Sessions
    throttle: Throttle


@dataclass(frozen=True)
class PersonalWorkspace(Workspace):
    """A job that is given this can do only what the person's login can."""

    person: Person = field(kw_only=True)

    @property
    def migrated_url(self) -> str:
        return self.person.url  # only the owner migrates

    @contextmanager
    def transaction(self, snapshot: bool = False, read_only: bool = False) -> Iterator[Transaction]:
        url, timezone = self.person.url, self.settings.timezone
        with personal.transaction(url, timezone, snapshot, read_only) as (tx, rights):
            self.person.is_lead = rights.is_lead
            yield tx


def site() -> Site:
    return current_app.extensions["site"]


def desk(person: Person | None = None) -> PersonalWorkspace:
    """Of whoever made this request, unless another person is named."""
    shared, person = site().workspace, person or g.person
    return PersonalWorkspace(
        shared.config, shared.settings, person.url, may_provision=False, person=person
    )


def current_desk() -> PersonalWorkspace:
    """With fraud.toml as it is now, for pages whose figures depend on its costs."""
    return replace(desk(), settings=read_settings(site().workspace.config))


def require_a_lead() -> None:
    """The database would refuse them in any case. This spares them a form that can't be sent."""
    with desk().transaction(read_only=True):
        if not g.person.is_lead:
            raise personal.NotAllowed


class Attempt:
    """Keeps a refusal, so that it can be shown beside the form with all that was typed."""

    problem: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if isinstance(error, FraudError) and not isinstance(error, DatabaseFailed):
            self.problem = str(error)
        return self.problem is not None


def check(form: FlaskForm) -> None:
    if not form.validate():
        raise FraudError(next(iter(form.errors.values()))[0])


def masked(note: str | None) -> str | None:
    """The database masks notes too, but its log may quote a statement that failed."""
    return privacy.scrub((note or "").strip()) or None


def holds_card_number(text: str) -> bool:
    """No stored id does, so such a text need never be sent to the database."""
    return privacy.holds_card_number(pl.Series([text])).item()
