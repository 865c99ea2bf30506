"""What went wrong with a request to MLflow, from under the exceptions that its client wraps around it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from traceback import walk_tb
from typing import Any

from logbridge.model.errors import LogbridgeError

_BUSY = (408, 429, 502, 503, 504)
_LONGEST_WAIT = 600


class HttpError(Exception):
    def __init__(self, response: Any) -> None:
        said = response.text if "json" in response.headers.get("Content-Type", "") else response.reason
        super().__init__(f"the server answered {response.status_code} {said}")


@dataclass(frozen=True)
class Failure:
    status: int | None
    """MLflow gives 500 where there was no reply at all."""
    retry_after: float = 0
    """The seconds that the server asked for."""
    is_slow: bool = False
    """The server took the request, and did not answer in time."""

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        from urllib3.exceptions import ReadTimeoutError

        if reply := next(_replies(error), None):
            return cls(reply[0], _seconds(reply[1].get("Retry-After", "0")))
        status = int(error.get_http_status_code()) if hasattr(error, "get_http_status_code") else None
        return cls(status, is_slow=any(isinstance(cause, ReadTimeoutError) for cause in _causes(error)))

    @property
    def is_busy(self) -> bool:
        """A server is there, and waiting will help."""
        return self.is_slow or self.status in _BUSY

    @property
    def is_transient(self) -> bool:
        return self.is_busy or self.status == 500

    @property
    def is_refusal(self) -> bool:
        return self.status in (401, 403)


def reason(error: BaseException) -> str:
    """The system's own words, such as "Connection refused", where there are any."""
    systems = (one for one in _causes(error) if getattr(one, "strerror", None) or isinstance(one, TimeoutError))
    inmost = next(systems, error)
    return str(getattr(inmost, "strerror", None) or inmost).strip().partition("\n")[0][:300]


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error and not isinstance(error, LogbridgeError):  # that one is an earlier failure, being cleared up
        yield error
        error = error.__cause__ or error.__context__


def _replies(error: BaseException) -> Iterator[tuple[int, Any]]:
    """The status and headers of the server's refusal. MLflow's exceptions keep neither, but their frames do."""
    for cause in _causes(error):
        for frame, _ in walk_tb(cause.__traceback__):
            reply: Any = frame.f_locals.get("response")
            status = getattr(reply, "status_code", None) or getattr(reply, "status", None)  # requests', or urllib3's
            if isinstance(status, int) and status >= 400:
                yield status, reply.headers


def _seconds(retry_after: str) -> float:
    from urllib3 import Retry
    from urllib3.exceptions import InvalidHeader

    with suppress(InvalidHeader):
        return min(Retry().parse_retry_after(retry_after), _LONGEST_WAIT)
    return 0
