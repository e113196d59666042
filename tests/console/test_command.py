import os
import shlex
import subprocess
import sys
from contextlib import closing
from urllib.parse import urlsplit

import yaml

from fraud_core.local import postgres
from fraud_core.local.session import fetch
from tests.conftest import fraud
from tests.console.browsing import sign_in
from tests.operations.support import CHECKOUT


def test_the_compose_service_works_with_no_password_of_its_own(morning, new_login, browser):
    service = yaml.safe_load((CHECKOUT / "docker-compose.yml").read_text())["services"]["console"]
    server, port = urlsplit(morning.external_url), postgres.free_port(morning.root)
    url = service["environment"]["FRAUD_DATABASE_URL"]
    url = url.replace("postgres:5432/fraud", f"127.0.0.1:{server.port}{server.path}")
    command = service["command"].replace("0.0.0.0", "127.0.0.1").replace("8081", str(port))
    with subprocess.Popen(
        [sys.executable, "-m", "fraud_core", *shlex.split(command)[1:]],
        cwd=morning.root,
        env=os.environ | {"FRAUD_DATABASE_URL": url},
        stdout=subprocess.PIPE,
        text=True,
    ) as console:
        try:
            address = console.stdout.readline().split()[-1]
            assert "@" not in url and fetch(port, "/static/console.js")
            with closing(browser.new_page(java_script_enabled=False)) as page:
                page.goto(address)
                sign_in(page, new_login())
                assert "Card ending 1111" in page.inner_text("main")
            assert "can't listen" in fraud(morning, "console", "--port", port, check=False).stderr
        finally:
            console.terminate()
