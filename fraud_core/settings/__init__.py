"""`fraud.toml`, parsed once into frozen objects."""

import tomllib
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import ValidationError, field_validator

from fraud_core.errors import FraudError
from fraud_core.settings.data import Columns, File, Labels
from fraud_core.settings.money import Costs, Decision
from fraud_core.settings.monitoring import Monitoring
from fraud_core.settings.review import Retention, Review
from fraud_core.settings.schedule import Airflow
from fraud_core.settings.section import Section
from fraud_core.settings.training import Training


class Settings(Section):
    timezone: str = "UTC"
    inbox: str = "inbox"
    columns: Columns
    file: File = File()
    labels: Labels = Labels()
    costs: Costs = Costs()
    decision: Decision = Decision()
    training: Training = Training()
    review: Review = Review()
    retention: Retention = Retention()
    monitoring: Monitoring = Monitoring()
    airflow: Airflow = Airflow()

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("not a time zone; use a name such as Europe/Berlin") from None
        return name


def read_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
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
        f"  {'.'.join(map(str, problem['loc']))}: "
        f"{plain.get(problem['type'], problem['msg'].removeprefix('Value error, '))}"
        for problem in error.errors()
    )
