from concurrent.futures import Executor, Future

from logbridge.archive import dispatch
from logbridge.archive.dispatch import Dispatcher, Task
from logbridge.model.errors import DestinationError


class OneSlowTask(Executor):
    """Ends each task at once, but for the one named "slow", which ends only when nothing else is under way."""

    def submit(self, function, argument):
        future = Future()
        if argument == "slow":
            self.slow = future
        else:
            future.set_exception(DestinationError("the disk is full"))
        return future

    def wait(self, futures, wait=dispatch.wait, **options):
        if list(futures) == [self.slow]:
            self.slow.set_result(None)
        return wait(futures, **options)


def test_no_second_try_starts_while_a_slow_read_holds_back_first_tries(monkeypatch):
    executor, failed = OneSlowTask(), []
    monkeypatch.setattr(dispatch, "wait", executor.wait)
    dispatcher = Dispatcher(executor, width=2, uploads=2)

    def write(runs):
        for _ in range(runs):
            dispatcher.upload(Task(print, "run", print, failed.append))

    write(1)
    reads = [Task(print, "slow", lambda _: write(dispatch.FAILURES_IN_A_ROW), failed.append)]
    dispatcher.run(lambda: reads.pop() if reads else None)
    assert failed == []
    assert dispatcher.stopped == "10 runs in a row failed: the disk is full"
