"""The DAG file can't import the product, so what it shares with it is written in: `make dags`."""

import json
import re

from fraud_core import assets
from fraud_core.jobs.night.nightly import NIGHT
from fraud_core.settings import Settings
from fraud_core.settings.schedule import Airflow

PATH = assets.DAGS / "fraud_dags.py"
_WRITTEN_IN = re.compile(r"(?<=^# fmt: off\n).*?(?=^# fmt: on\n)", re.MULTILINE | re.DOTALL)


def up_to_date_text() -> str:
    defaults = Airflow().model_dump(include={"nightly", "retrain", "training_tasks", "task_hours"})
    defaults["timezone"] = Settings.model_fields["timezone"].default
    shared = {"DEFAULTS: dict[str, Any]": defaults, "NIGHT": [step.__name__ for step in NIGHT]}
    lines = "".join(f"{name} = {json.dumps(value, indent=4)}\n" for name, value in shared.items())
    return _WRITTEN_IN.sub(lambda _: lines, PATH.read_text(encoding="utf-8"))


if __name__ == "__main__":
    PATH.write_text(up_to_date_text(), encoding="utf-8")
