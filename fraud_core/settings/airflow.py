"""When the DAGs run, and where `fraud up` listens."""

from fraud_core.settings.section import Section


class Airflow(Section):
    pass
