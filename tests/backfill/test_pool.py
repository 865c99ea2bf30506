import os
import signal
import time
from concurrent.futures import BrokenExecutor

import pytest

from logbridge.archive.pool import Workers


def test_a_dying_worker_takes_only_its_own_task(tmp_path):
    def wait_for(path):
        while not path.exists():
            time.sleep(0.01)
        return "done"

    with Workers() as workers:
        slow = workers.submit(wait_for, tmp_path / "go")
        with pytest.raises(BrokenExecutor):
            workers.submit(signal.raise_signal, signal.SIGKILL).result()
        assert workers.submit(abs, -2).result() == 2
        (tmp_path / "go").touch()
        assert slow.result() == "done"


def test_an_idle_worker_is_used_again_and_ends_with_the_pool():
    with Workers() as workers:
        [pid] = {workers.submit(os.getpid).result() for _ in range(3)}
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
