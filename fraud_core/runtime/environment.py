"""The environment that ties Airflow's processes to one workspace, and to each other."""

import base64
import json
import os
import secrets
import sys
from pathlib import Path
from urllib.parse import quote, urlencode

from filelock import FileLock
from psycopg2.extensions import parse_dsn

from fraud_core import assets
from fraud_core.workspace import Workspace


def home(ws: Workspace) -> Path:
    folder = ws.state / "airflow"
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def password_file(ws: Workspace) -> Path:
    return home(ws) / "passwords.json"


def environment(ws: Workspace, port: int = 8080) -> dict[str, str]:
    keys = _secrets(home(ws) / "keys.json", "api", "jwt", "fernet")
    _secrets(password_file(ws), "admin")  # or Airflow would make one up, and print it
    night_tasks = min(max((os.cpu_count() or 1) // 2, 1), 4)
    options = {
        "core.dags_folder": assets.DAGS,
        "core.load_examples": False,
        "core.dags_are_paused_at_creation": False,
        "core.executor": "LocalExecutor",
        "core.parallelism": ws.settings.airflow.training_tasks + night_tasks,
        "core.default_task_retry_delay": 60,
        "core.default_timezone": ws.settings.timezone,
        "core.hostname_callable": "socket.gethostname",  # the default asks DNS
        "core.fernet_key": keys["fernet"],
        "core.simple_auth_manager_passwords_file": password_file(ws),
        "database.sql_alchemy_conn": metadata_url(ws.database_url),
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
        "logging.uvicorn_logging_level": "WARNING",
        "logging.colored_console_log": False,
    }
    # Settings meant for another Airflow on this machine must not redirect ours.
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("AIRFLOW")}
    no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    return {
        **inherited,
        **{f"AIRFLOW__{name.replace('.', '__').upper()}": str(v) for name, v in options.items()},
        "AIRFLOW_HOME": str(home(ws)),
        "FRAUD_CONFIG": str(ws.config),
        "FRAUD_DATABASE_URL": ws.database_url,
        "FRAUD_PYTHON": sys.executable,
        "no_proxy": f"127.0.0.1,{no_proxy}".rstrip(","),
    }


def metadata_url(database_url: str) -> str:
    """SQLAlchemy's URL of the schema `airflow` in the same database."""
    parts = parse_dsn(database_url)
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
