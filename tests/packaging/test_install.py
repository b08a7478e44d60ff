"""Installs the project as a user would, but borrows this environment's dependencies."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP_OPTIONS = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")


def call(*argv, cwd=None):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


@pytest.fixture(scope="module")
def files():
    """What a commit of the work tree would hold."""
    names = call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    return [Path(name) for name in names.splitlines() if (ROOT / name).is_file()]


@pytest.fixture(scope="module")
def repository(files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / file, folder / file)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for step in (("init",), ("add", "."), (*author, "commit", "--no-gpg-sign", "-m", "Test")):
        call("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", folder, repository)
    return next(folder.glob("*.whl"))


def install(requirement, folder):
    """The `bin` of a new environment that has its own showonce, and sees no other."""
    venv.create(folder, symlinks=True)
    # A path in a .pth file adds its packages, but not its own .pth files, such as our editable one.
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(folder / "bin/python", "-m", "pip", "install", *PIP_OPTIONS, "-I", requirement, cwd=folder)
    found = call(
        folder / "bin/python", "-c", "import showonce; print(showonce.__file__)", cwd=folder
    )
    assert Path(found).is_relative_to(site)
    return folder / "bin"


def is_shipped(file):
    in_package = file.parts[0] not in ("benchmarks", "docs", "examples", "tests", ".ci")
    return in_package and (len(file.parts) > 1 or file.suffix in (".py", ".typed"))


def test_the_package_list_is_complete(files):
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    sources = (file for file in files if is_shipped(file) and file.suffix == ".py")
    assert set(listed) == {".".join(("showonce", *file.parent.parts)) for file in sources}


def test_the_wheel_holds_the_package_and_nothing_else(files, wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == {f"showonce/{file}" for file in files if is_shipped(file)}


def test_evaluate_runs_outside_the_checkout(wheel, tmp_path):
    showonce = install(wheel, tmp_path / "env") / "showonce"
    call(showonce, "evaluate", "policy=servo", "task=grasp", "trials=1", "out=run", cwd=tmp_path)
    (row,) = json.loads((tmp_path / "run/summary.json").read_text())
    assert (row["policy"], row["task"], row["trials"]) == ("servo", "grasp", 1)
    assert (tmp_path / "run/report.html").is_file()
    assert "+" not in call(showonce, "--version")


def test_a_git_url_installs_the_wheels_files_and_knows_its_commit(wheel, repository, tmp_path):
    showonce = install(f"git+{repository.as_uri()}", tmp_path) / "showonce"
    (site,), archive = tmp_path.glob("lib/python*/site-packages"), zipfile.ZipFile(wheel)
    for name in (name for name in archive.namelist() if ".dist-info/" not in name):
        assert (site / name).read_bytes() == archive.read(name)
    commit = call("git", "rev-parse", "--short=12", "HEAD", cwd=repository)
    assert call(showonce, "--version").endswith(f"+{commit}")
