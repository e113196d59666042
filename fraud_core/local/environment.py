"""The environment that ties Airflow's processes to one workspace, and to each other."""

import base64
import json
import os
import secrets
import sys
from pathlib import Path
from urllib.parse import quote, urlencode

from filelock import FileLock

from fraud_core import assets
from fraud_core.store.database import url_parts
from fraud_core.workspace import Workspace


def home(workspace: Workspace) -> Path:
    folder = workspace.state / "airflow"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def password_file(workspace: Workspace) -> Path:
    return home(workspace) / "passwords.json"


def log_folder(workspace: Workspace) -> Path:
    return home(workspace) / "logs"


def service_log(workspace: Workspace) -> Path:
    return home(workspace) / "airflow.log"


def environment(workspace: Workspace, port: int | None = None) -> dict[str, str]:
    port = port or workspace.settings.airflow.port or 8080
    keys = _secrets(home(workspace) / "keys.json", "api", "jwt", "fernet")
    _secrets(password_file(workspace), "admin")  # or Airflow would make one up, and print it
    # Or Airflow would write its defaults there, and they would outlast a move or an upgrade.
    (home(workspace) / "airflow.cfg").touch(mode=0o600)
    night_tasks = min(max((os.cpu_count() or 1) // 2, 1), 4)
    options = {
        "core.dags_folder": assets.DAGS,
        "core.load_examples": False,
        "core.dags_are_paused_at_creation": False,
        "core.executor": "LocalExecutor",
        "core.parallelism": workspace.settings.airflow.training_tasks + night_tasks,
        "core.default_task_retry_delay": 60,
        "core.default_timezone": workspace.settings.timezone,
        "core.hostname_callable": "socket.gethostname",  # the default asks DNS
        "core.fernet_key": keys["fernet"],
        "core.simple_auth_manager_passwords_file": password_file(workspace),
        "database.sql_alchemy_conn": metadata_url(workspace.database_url),
        "api.host": "127.0.0.1",
        "api.port": port,
        "api.base_url": f"http://127.0.0.1:{port}",
        "api.instance_name": "Fraud monitor",
        "api.secret_key": keys["api"],
        "api_auth.jwt_secret": keys["jwt"],
        # After a crash, a night's lost task is retried in a minute or two instead of five or ten.
        "scheduler.task_instance_heartbeat_timeout": 90,
        "workers.execution_api_timeout": 30,  # training may keep every core busy
        "dag_processor.parsing_processes": 1,
        "dag_processor.print_stats_interval": 0,
        # Airflow's own defaults for these go astray if the path has a % in it.
        "logging.base_log_folder": log_folder(workspace),
        "logging.dag_processor_child_process_log_directory": log_folder(workspace) / "parsing",
        "logging.uvicorn_logging_level": "WARNING",
        "logging.colored_console_log": False,
    }
    # Settings meant for another Airflow on this machine must not redirect ours.
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("AIRFLOW")}
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    return {
        **inherited,
        **{f"AIRFLOW__{name.replace('.', '__').upper()}": str(v) for name, v in options.items()},
        "AIRFLOW_HOME": str(home(workspace)),
        "FRAUD_CONFIG": str(workspace.config),
        "FRAUD_DATABASE_URL": workspace.database_url,
        "FRAUD_PYTHON": sys.executable,
        "no_proxy": f"127.0.0.1,{no_proxy}".rstrip(","),
    }


def metadata_url(database_url: str) -> str:
    """SQLAlchemy's URL of the schema `airflow` in the same database."""
    parts = url_parts(database_url)
    login = ":".join(quote(parts.pop(name, ""), safe="") for name in ("user", "password"))
    parts["options"] = f"{parts.get('options', '')} -csearch_path=airflow".strip()
    return f"postgresql+psycopg://{login}@/?{urlencode(parts)}"


def _secrets(path: Path, *names: str) -> dict[str, str]:
    with FileLock(path.with_suffix(".lock")):
        if not path.exists() or not path.stat().st_size:
            # Each is also a valid Fernet key, or a key long enough for HS512.
            made = {name: _random_key(64 if name == "jwt" else 32) for name in names}
            path.touch(mode=0o600)
            path.write_text(json.dumps(made))
        return json.loads(path.read_text())


def _random_key(size: int) -> str:
    return base64.urlsafe_b64encode(secrets.token_bytes(size)).decode()
