"""The services of docker-compose.yml as plain processes, for a machine with no Docker engine.

Commands and environment are the file's own. Only what a container gives is swapped: host names
and ports become free ones on loopback, and each service gets a folder of its own.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import yaml

from fraud_core import assets
from fraud_core.local import postgres
from fraud_core.store import programs
from tests.conftest import administer, with_database
from tests.operations.support import CHECKOUT, stock_airflow, wait_for

COMPOSE_FILE = CHECKOUT / "docker-compose.yml"
PATH = os.pathsep.join([*os.get_exec_path(), str(Path(sys.prefix, "services", "bin"))])


def write_secrets(folder, workspace):
    script = CHECKOUT / "scripts" / "compose-env"
    subprocess.run([sys.executable, script, workspace], cwd=folder, check=True)
    return dict(line.split("=", 1) for line in shlex.split((folder / ".env").read_text()))


class Stack:
    def __init__(self, folder, config, overrides):
        self.folder, self.config, self.running = folder, config, {}
        self.secrets = write_secrets(folder, config.parent)
        self.bin = stock_airflow(folder / "stock")
        self.superuser_url = with_database(postgres.ensure_running(folder), "postgres")
        api, redis = postgres.free_port(folder / "api"), postgres.free_port(folder / "redis")
        swaps = {
            "postgres:5432": f"127.0.0.1:{urlsplit(self.superuser_url).port}",
            "redis:6379": f"127.0.0.1:{redis}",
            "port 6379": f"port {redis}",
            "-p 6379": f"-p {redis}",
            "bind 0.0.0.0": "bind 127.0.0.1",
            "api-server:8080": f"127.0.0.1:{api}",
            "127.0.0.1:8080": f"127.0.0.1:{api}",
            "/opt/fraud/dags": str(assets.DAGS),
        }
        text = COMPOSE_FILE.read_text()
        for inside, outside in swaps.items():
            text = text.replace(inside, outside)
        text = re.sub(r"\$\$|\$\{(\w+):[?-](.*?)}", self._interpolate, text)
        self.services = yaml.safe_load(text)["services"]
        self.address = f"http://127.0.0.1:{api}"
        self.overrides = {"AIRFLOW__API__HOST": "127.0.0.1", "AIRFLOW__API__PORT": str(api)}
        self.overrides |= overrides

    def _interpolate(self, match):
        return self.secrets.get(match[1], match[2]) if match[1] else "$"

    def create_databases(self):
        administer(self.superuser_url, "DROP DATABASE fraud")
        login = urlsplit(self.superuser_url)
        connection = ["-h", login.hostname, "-p", str(login.port), "-U", login.username, "postgres"]
        script = CHECKOUT / "docker" / "databases.sql"
        subprocess.run(
            [programs.newest() / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, *connection],
            env=self.services["postgres"]["environment"] | {"PGPASSWORD": login.password},
            check=True,
        )

    def _popen(self, service, name, command):
        home = self.folder / name
        home.mkdir(exist_ok=True)
        shutil.copy(self.config, home)
        own = {key: text for key, text in self.services[service]["environment"].items() if text}
        image = {"AIRFLOW_HOME": str(home), "FRAUD_CONFIG": str(home / "fraud.toml")}
        machine = {"PATH": f"{self.bin}{os.pathsep}{PATH}", "HOME": str(home), "LANG": "C.UTF-8"}
        with (home / "output.log").open("a") as output:
            return psutil.Popen(
                command,
                cwd=home,
                env=machine | image | own | self.overrides,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def start(self, service, name=None, *options):
        command = self.services[service]["command"]
        command = shlex.split(command) if isinstance(command, str) else command
        name = name or service
        self.running[name] = self._popen(service, name, [*command, *options])
        return self.running[name]

    def run(self, service, command):
        """Like `docker compose exec`. True if the command succeeds."""
        return self._popen(service, service, ["sh", "-c", command]).wait() == 0

    def wait_for(self, condition):
        """Gives up as soon as a service has died."""

        def check():
            for name, process in self.running.items():
                log = self.folder / name / "output.log"
                assert not process.poll(), log.read_text()[-3000:]
            return condition()

        return wait_for(check)

    def is_healthy(self, service):
        return self.run(service, self.services[service]["healthcheck"]["test"])

    def processes(self, name):
        """All that the service's container would hold."""
        found = []
        for process in psutil.process_iter():
            with suppress(OSError):
                if process.pid and os.getsid(process.pid) == self.running[name].pid:
                    found.append(process)
        return found

    def kill(self, name):
        for process in self.processes(name):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.running.pop(name).wait()

    def close(self):
        for name in list(self.running):
            self.kill(name)
        postgres.destroy(self.folder)
