"""The `truefit` command that the package installs."""

import json
import os
import signal
import subprocess
import sys

import pytest

import truefit as tf
from truefit import _core

pytestmark = pytest.mark.skipif(
    not hasattr(_core, "command"), reason="the extension was built without its `command` feature"
)
COMMAND = [sys.executable, "-m", "truefit"]
TABLE = "x,y\n0,1\n1,3.5\n2,5.5\n3,7\n"


def run(*arguments, command=COMMAND, table=TABLE):
    return subprocess.run(
        [*command, *arguments], input=table, capture_output=True, text=True, timeout=120
    )


def test_it_fits_without_importing_numpy():
    traced = [sys.executable, "-X", "importtime", "-m", "truefit"]
    done = run("fit", "-", "-d", "1", "--format", "json", command=traced)
    assert json.loads(done.stdout)["fits"][0]["coefficients"] == [1.25, 2]
    assert "truefit._core" in done.stderr
    assert "numpy" not in done.stderr


def test_its_exit_status_and_name():
    assert run("fit", "-", "-d", "9").returncode == 1
    wrong = run("fit", "--colour")
    assert wrong.returncode == 2
    assert "Usage: truefit fit" in wrong.stderr


def test_it_shares_models_with_python(tmp_path):
    theirs, ours = tmp_path / "theirs.json", tmp_path / "ours.json"
    run("fit", "-", "-d", "1", "--save", theirs)
    assert tf.load(theirs)(10) == 21.25
    tf.fit([0, 1, 2], [1, 2, 5], 2).save(ours)
    assert json.loads(run("predict", ours, "3", "--format", "json").stdout)["points"][0]["y"] == 10


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_ends_it_while_it_waits_for_input():
    with subprocess.Popen(
        [*COMMAND, "fit", "-"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        # This is more than a pipe holds, so the command is reading by the time it is written.
        process.stdin.write(b"1,2\n" * 500_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
        assert b"Traceback" not in process.stderr.read()
