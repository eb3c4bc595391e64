import os
import shutil
import subprocess
import sys

from tests.support import CHECKOUT


def test_a_wheel_runs_a_search_outside_the_checkout(small_cbs, tmp_path):
    litter = shutil.ignore_patterns(".*", "build", "*.egg-info", "*.db*", "__pycache__")
    source = shutil.copytree(CHECKOUT, tmp_path / "source", ignore=litter)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    subprocess.run([*pip, "wheel", "--no-deps", source], check=True)
    shutil.rmtree(source)
    (wheel,) = tmp_path.glob("cobeam-*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target=site", wheel], check=True)

    script = "import cobeam.cli as cli; print(cli.__file__); cli.main()"
    output = subprocess.check_output(
        [sys.executable, "-c", script, "run", *small_cbs, "--limit=2"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        text=True,
    )
    assert output.startswith(str(tmp_path / "site"))
    assert "2 of 2 done" in output
