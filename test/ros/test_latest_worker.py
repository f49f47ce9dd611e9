import threading

import pytest

from retinex_ros.ros.latest_worker import LatestWorker

from support import TIMEOUT_S


def test_a_stuck_item_is_timed_and_only_the_newest_waits_behind_it():
    started, release, handled = threading.Event(), threading.Event(), []
    worker = LatestWorker(lambda item: (started.set(), release.wait(), handled.append(item)))
    worker.offer(1)
    started.wait()
    assert [worker.offer(item) for item in (2, 3, 4)] == [False, True, True]
    worker.wait_until_idle(0.05)
    assert worker.check() >= 0.05
    release.set()
    worker.wait_until_idle(TIMEOUT_S)
    assert (handled, worker.check()) == ([1, 4], 0)
    worker.stop()


def test_an_error_in_the_thread_is_not_lost():
    worker = LatestWorker(lambda item: 1 / item)
    worker.offer(0)
    worker.wait_until_idle(0.5)
    with pytest.raises(ZeroDivisionError):
        worker.check()
