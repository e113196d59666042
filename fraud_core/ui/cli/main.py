"""The `fraud` command. Each module beside this one adds the commands in its `COMMANDS` list."""

import importlib
import logging
import pkgutil
import sys

import click

from fraud_core.errors import FraudError
from fraud_core.ui import cli


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="fraud-monitor")
def fraud() -> None:
    """Score card transactions each night, and alert where a review saves money.

    Commands work on the fraud.toml of this folder, or the one that FRAUD_CONFIG names.
    """


for _module in pkgutil.iter_modules(cli.__path__):
    if _module.name != "main":
        _imported = importlib.import_module(f"{cli.__name__}.{_module.name}")
        for _command in getattr(_imported, "COMMANDS", ()):
            fraud.add_command(_command)


def main() -> None:
    # Jobs report progress by logging, so that it also reaches Airflow's task logs.
    progress = logging.getLogger("fraud_core")
    progress.addHandler(logging.StreamHandler(sys.stderr))
    progress.setLevel(logging.INFO)
    progress.propagate = False
    try:
        fraud()
    except FraudError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        from fraud_core.privacy import describe

        sys.exit(f"Error: {describe(error)}")
