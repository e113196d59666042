"""When the DAGs run and for how long, and what `fraud up` listens on and keeps."""

from pydantic import Field, field_validator

from fraud_core.settings.section import Section


class Airflow(Section):
    # Cron expressions in the workspace's time zone, or "never".
    nightly: str = "0 2 * * *"
    retrain: str = "0 4 * * 0"
    # Candidates trained at once. `fraud up` keeps further slots for the night.
    training_tasks: int = Field(default=2, ge=1)
    # One try of one task is stopped after this long.
    task_hours: float = Field(default=6, gt=0, le=1000)
    # `fraud up` removes Airflow's logs, and its record of runs, after this long.
    keep_days: int = Field(default=90, ge=1, le=36_500)
    # Of the web interface, on 127.0.0.1. Unset, the workspace finds one of its own.
    port: int | None = Field(default=None, ge=1024, le=65535)

    @field_validator("nightly", "retrain")
    @classmethod
    def _is_schedule(cls, schedule: str) -> str:
        if schedule != "never":
            from croniter import croniter

            if not croniter.is_valid(schedule, strict=True):  # or 30 February would pass
                raise ValueError('must be a cron expression such as "0 2 * * *", or "never"')
        return schedule
