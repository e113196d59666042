import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from zipfile import ZipFile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.operations.support import CHECKOUT

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
DECLARED = [Requirement(text) for text in PROJECT["dependencies"]]


def test_the_wheel_holds_the_sql_and_the_dags_and_finds_them(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    with ZipFile(*tmp_path.glob("*.whl")) as wheel:
        wheel.extractall(tmp_path)
    shipped = [*CHECKOUT.glob("sql/**/*.sql"), *CHECKOUT.glob("sql/**/*.py")]
    for path in [*shipped, CHECKOUT / "dags" / "fraud_dags.py"]:
        assert (tmp_path / "fraud_core" / path.relative_to(CHECKOUT)).is_file()
    for path in CHECKOUT.glob("fraud_core/ui/*/[st]*/*.*"):  # static files and templates
        assert (tmp_path / path.relative_to(CHECKOUT)).is_file()
    show = "from fraud_core import assets; print(assets.DAGS)"
    found = subprocess.check_output([sys.executable, "-c", show], cwd=tmp_path, text=True)
    assert found.strip() == str(tmp_path / "fraud_core" / "dags")


def test_every_dependency_is_pinned_exactly_and_without_an_address():
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w-]+==[\w.]+( ; [^/]+)?", line) for line in lines)
    pinned = {Requirement(line).name for line in lines}
    assert {canonicalize_name(requirement.name) for requirement in DECLARED} <= pinned


def test_every_imported_library_is_a_declared_dependency():
    imported = set()
    for path in CHECKOUT.glob("fraud_core/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.split(".")[0])
    declared = {canonicalize_name(requirement.name) for requirement in DECLARED}
    providers = packages_distributions()
    undeclared = {
        module
        for module in imported - sys.stdlib_module_names - {"fraud_core"}
        if not declared & set(map(canonicalize_name, providers.get(module, [])))
    }
    assert not undeclared
