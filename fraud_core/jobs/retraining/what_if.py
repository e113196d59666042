"""Other costs or another capacity, for one backtest."""

from dataclasses import replace
from typing import TypeVar

from pydantic import ValidationError

from fraud_core.errors import FraudError
from fraud_core.settings.section import Section
from fraud_core.workspace import Workspace

S = TypeVar("S", bound=Section)


def what_if(workspace: Workspace, capacity: int | None, **costs: float | str | None) -> Workspace:
    """`costs` are named as in `[costs]`. None leaves a setting as it is."""
    settings = workspace.settings
    changed = {
        "costs": _with(settings.costs, **costs),
        "review": _with(settings.review, daily_capacity=capacity),
    }
    return replace(workspace, settings=settings.model_copy(update=changed))


def _with(section: S, **values: float | str | None) -> S:
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return section.model_validate(section.model_dump() | given)
    except ValidationError as error:
        fault = error.errors()[0]
        raise FraudError(f"{fault['loc'][0]}: {fault['msg']}.") from None
