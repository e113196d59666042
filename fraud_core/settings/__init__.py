"""`fraud.toml`, parsed once into frozen objects."""

import tomllib
from pathlib import Path
from typing import Self

from pydantic import Field, ValidationError, model_validator

from fraud_core.errors import FraudError
from fraud_core.settings.data import Columns, File, LabelSettings, Zone, header_key
from fraud_core.settings.money import Costs, Decision
from fraud_core.settings.monitoring import Monitoring
from fraud_core.settings.own_expectations import OwnExpectation, columns_to_expect
from fraud_core.settings.queries import Query, QueryName
from fraud_core.settings.review import Retention, Review
from fraud_core.settings.schedule import Airflow
from fraud_core.settings.section import Section
from fraud_core.settings.training import Training
from fraud_core.settings.web import Console


class Settings(Section):
    timezone: Zone = "UTC"
    currency: str | None = Field(default=None, pattern="^[A-Z]{3}$")  # only for display
    inbox: str = "inbox"
    columns: Columns
    file: File = File()
    labels: LabelSettings = LabelSettings()
    queries: dict[QueryName, Query] = Field(default_factory=dict)
    expectations: tuple[OwnExpectation, ...] = ()
    costs: Costs = Costs()
    decision: Decision = Decision()
    training: Training = Training()
    review: Review = Review()
    retention: Retention = Retention()
    monitoring: Monitoring = Monitoring()
    airflow: Airflow = Airflow()
    console: Console = Console()

    @model_validator(mode="after")
    def _columns_suit_the_file(self) -> Self:
        columns, file = self.columns, self.file
        if file.minor_units and not columns.currency:
            raise ValueError("file.minor_units needs columns.currency; or use file.amount_scale")
        if not columns.id and not all(query.labels for query in self.queries.values()):
            raise ValueError("a query of transactions needs columns.id")
        behind_inputs = map(header_key, file.behind(columns.inputs))
        if columns.label and header_key(columns.label) in behind_inputs:
            raise ValueError(
                f"file.define makes an input from the label '{columns.label}', "
                "which gives the model the answer"
            )
        return self

    @model_validator(mode="after")
    def _expectations_name_columns(self) -> Self:
        known = columns_to_expect(self.columns)
        for number, expectation in enumerate(self.expectations, 1):
            if unknown := [name for name in expectation.columns if name not in known]:
                raise ValueError(
                    f"expectation {number} names '{unknown[0]}', which is not one of the stored "
                    f"columns: {', '.join(known)}"
                )
        return self


def read_settings(path: Path) -> Settings:
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Settings.model_validate(tables, context={"folder": path.absolute().parent})
    except FileNotFoundError:
        raise FraudError(
            f"There is no {path}. Run `fraud init SAMPLE` here, or point FRAUD_CONFIG at one."
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise FraudError(f"{path} is not valid TOML in UTF-8: {error}") from None
    except ValidationError as error:
        raise FraudError(f"Correct {path}:\n{_explain(error)}") from None


def _explain(error: ValidationError) -> str:
    plain = {"extra_forbidden": "no such setting", "missing": "is required"}
    return "\n".join(
        f"  {'.'.join(map(str, problem['loc'])) or 'settings'}: "
        f"{plain.get(problem['type'], problem['msg'].removeprefix('Value error, '))}"
        for problem in error.errors()
    )
