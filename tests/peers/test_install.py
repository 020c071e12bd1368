"""The other ways to install: from a git URL and from an sdist, each into a fresh environment."""

import os
import subprocess
import sys

import pytest

from support.command import REPOSITORY


def from_git(_):
    return f"git+file://{REPOSITORY}"


def from_sdist(folder):
    subprocess.run([sys.executable, "-m", "maturin", "sdist", "--out", folder], cwd=REPOSITORY, check=True)
    return next(folder.glob("*.tar.gz"))


@pytest.mark.parametrize("requirement", [from_git, from_sdist])
def test_pip_installs_the_command_and_the_package(requirement, tmp_path):
    programs = tmp_path / "venv/bin"
    subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
    # The dependencies' builds are shared between runs. Ours are not, since their path differs.
    env = os.environ | {"CARGO_TARGET_DIR": str(REPOSITORY / "target/install-test")}
    subprocess.run([programs / "pip", "install", "--no-cache-dir", requirement(tmp_path)], check=True, env=env)

    def output(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path).stdout

    assert (programs / "xpuscope").read_bytes()[:4] == b"\x7fELF"
    assert "amd:7" in output(programs / "xpuscope", "--machine", "demo")
    assert output(programs / "python", "-c", "import xpuscope; print(len(xpuscope.discover('demo').links))") == "28\n"
