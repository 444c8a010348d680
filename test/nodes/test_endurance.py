"""The chain of nodes under strain: a pulled cable, and more frames than it can take."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
SHORT = ["--minutes", 0.4, "--size-px", 320, 240]
OWN_NETWORK = ["unshare", "--user", "--map-root-user", "--net"]


def run(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_two_hosts_with_the_link_cut_and_restored(demo_model_path, tmp_path):
    if not shutil.which("ip") or subprocess.run([*OWN_NETWORK, "true"], check=False).returncode:
        pytest.skip("needs iproute2, and the right to make network namespaces")
    logs = run(*OWN_NETWORK, sys.executable, HERE / "two_hosts.py", demo_model_path, tmp_path, 3)
    assert "sends nothing, or the network to it is down" in logs


def test_a_short_soak():
    pytest.importorskip("rosbags", reason="bags need the extra [bags]")
    report = run(sys.executable, HERE.parents[1] / "benchmarks" / "node_soak.py", *SHORT)
    assert "memory is flat" in report
