import os
import time

import numpy as np
import psutil

from benchmarks.isolation import isolated


def test_messages_come_back_and_the_parent_is_untouched():
    state = [1]

    def work():
        state.append(2)
        yield list(state)
        yield "second"

    outcome = isolated(work, seconds=60)
    assert (outcome.messages, outcome.failure, state) == ([[1, 2], "second"], None, [1])


def test_a_hang_is_ended_and_earlier_messages_are_kept():
    def work():
        yield os.getpid()
        time.sleep(600)

    outcome = isolated(work, seconds=1)
    assert outcome.timed_out
    assert not psutil.pid_exists(outcome.messages[0])


def test_a_process_that_outgrows_its_memory_is_ended():
    def work():
        held = np.ones(400_000_000, np.uint8)
        time.sleep(600)
        yield len(held)

    outcome = isolated(work, seconds=60, most_bytes=50_000_000)
    assert outcome.failure == "stopped at 0.05 GB of memory"


def test_a_crash_and_an_exception_are_reported():
    assert isolated(lambda: os._exit(7), seconds=60).failure == "crashed with exit code 7"
    assert "ZeroDivisionError" in isolated(lambda: [1 / 0], seconds=60).failure
