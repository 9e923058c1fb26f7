"""Threads, signals and `fork`."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import truefit as tf

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def test_threads_get_the_same_answers(rng):
    x, y = rng.normal(size=(2, 100_000))
    shared = tf.fit(x, y, 4)

    def answers(_):
        return tf.polyfit(x, y, 4)[::-1], shared.std_errors, shared.confidence_interval(x)[0][:5]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(answers, range(8)))
    assert_array_equal(results, [answers(0)] * 8)


def test_other_threads_run_during_a_long_fit(rng):
    x, y = rng.normal(size=(2, 200_000))
    started, ran = threading.Event(), []
    other = threading.Thread(target=lambda: started.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    # With so long a turn, the other thread runs only if this one gives up the GIL.
    sys.setswitchinterval(100)
    try:
        other.start()
        started.set()
        for _ in range(1000):
            tf.polyfit(x, y, 8)
            if ran:
                break
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_fits_after_its_parent_has(rng):
    x, y = rng.normal(size=(2, 300_000))
    expected = tf.fit(x, y, 3).coefficients
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(tf.fit, (x, y, 3)).get(60).coefficients, expected)


@posix
@pytest.mark.parametrize("function", ["fit", "polyfit"])
def test_ctrl_c_stops_a_fit_that_would_take_hours(function):
    script = f"""
import os, signal, threading, truefit as tf
signal.signal(signal.SIGINT, signal.default_int_handler)
fit, rows = tf.{function}, range(10**13)
threading.Timer(0.2, os.kill, (os.getpid(), {int(signal.SIGINT)})).start()
try:
    fit(rows, rows, 3)
except KeyboardInterrupt:
    print(tf.fit(range(10**5), range(10**5), 1).coefficients)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120
    )
    assert done.stdout == "[0. 1.]\n", done.stderr


def test_a_job_too_large_for_memory_is_an_exception():
    endless = np.broadcast_to(1.0, 2**50)
    for call in (
        lambda: tf.interpolate(endless, endless),
        lambda: tf.fit(endless, endless, 1, robust=True),
    ):
        with pytest.raises(MemoryError):
            call()
    with pytest.raises(tf.OptionError, match="limit"):
        tf.polyfit([1, 2], [1, 2], 10**9)
