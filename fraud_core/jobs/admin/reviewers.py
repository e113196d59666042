"""Let a person review this workspace's alerts, or lead those who do."""

import re
import secrets
from dataclasses import dataclass, field
from urllib.parse import quote, urlencode

from fraud_core.errors import FraudError
from fraud_core.store import logins
from fraud_core.workspace import Workspace

RESERVED = ("public", "none", "fraud_reviewer")
MAX_NAME_BYTES = 63


@dataclass(frozen=True)
class Login:
    host: str
    port: int
    database: str
    user: str
    sslmode: str | None
    password: str = field(repr=False)

    @property
    def url(self) -> str:
        """Without the password, so that it is safe on a command line."""
        host = f"[{self.host}]" if ":" in self.host else quote(self.host, safe="")
        options = f"?{urlencode({'sslmode': self.sslmode})}" if self.sslmode else ""
        path = quote(self.database, safe="")
        return f"postgresql://{quote(self.user)}@{host}:{self.port}/{path}{options}"


def add_reviewer(workspace: Workspace, name: str, is_lead: bool | None = None) -> Login:
    """Make a login, or give a new password to one that was made here before."""
    _check(name)
    password = secrets.token_hex(16)
    with workspace.transaction() as tx:
        server = logins.server(tx)
        found = logins.find(tx, name)
        if found.is_taken and not found.is_ours:
            raise FraudError(
                f"This server already has a login {name}, which was not made for this workspace. "
                f"Choose another name, or let it in with `fraud reviewer add --existing {name}`."
            )
        try:
            logins.set_up(tx, name, password, workspace.settings.timezone)
        except logins.MayNotMakeLogins:
            raise FraudError(
                f"The database user {server.user} may not make logins. Ask an administrator to "
                f"run this in psql:\n"
                f'  CREATE ROLE "{name}" LOGIN;\n'
                f'  \\password "{name}"\n'
                f'  ALTER ROLE "{name}" IN DATABASE "{server.database}" SET search_path = fraud;\n'
                f"Then run `fraud reviewer add --existing {name}`."
            ) from None
        logins.admit(tx, name, is_lead)
        return Login(server.host, server.port, server.database, name, server.sslmode, password)


def admit_existing(workspace: Workspace, name: str, is_lead: bool | None = None) -> None:
    _check(name)
    with workspace.transaction() as tx:
        found = logins.find(tx, name)
        if not found.is_taken:
            raise FraudError(f"This server has no login {name}. Leave out --existing to make one.")
        if found.is_owner:
            raise FraudError(f"{name} is this workspace's own database user, and can review as is.")
        logins.admit(tx, name, is_lead)


def remove_reviewer(workspace: Workspace, name: str) -> bool:
    """Their verdicts stay. Returns whether the login itself was dropped."""
    with workspace.transaction() as tx:
        found = logins.find(tx, name)
        if not (found.is_listed or found.is_ours):
            raise FraudError("There is no such reviewer. See `fraud reviewer list`.")
        logins.unlist(tx, name)
        if found.is_taken and not found.is_owner:
            logins.revoke(tx, name)
        dropped = found.is_ours and logins.drop_unless_needed(tx, name)
        may_review = logins.may_review(tx, name)
    if may_review:
        raise FraudError(
            f"{name} is off the list, but can still review through a role of theirs. Ask an "
            f'administrator to revoke it, as in: REVOKE fraud_reviewer FROM "{name}"'
        )
    return dropped


def list_reviewers(workspace: Workspace) -> list[logins.Reviewer]:
    with workspace.transaction() as tx:
        return logins.reviewers(tx)


def _check(name: str) -> None:
    if not re.fullmatch(r"\w[\w.@-]*", name) or len(name.encode()) > MAX_NAME_BYTES:
        raise FraudError(
            f"A reviewer's name has up to {MAX_NAME_BYTES} letters, digits and . _ @ -, "
            "such as night.shift."
        )
    if name in RESERVED or name.startswith("pg_"):
        raise FraudError(f"The name {name} is reserved. Choose another.")
