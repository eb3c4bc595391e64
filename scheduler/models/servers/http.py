"""HTTP to one server: so many requests at a time, each retried while that may help."""

import asyncio
import math
import re
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from threading import Thread
from typing import Any, TypeVar

import httpx2
import tenacity

from cobeam.reasoning.errors import OutageError, first_line
from cobeam.scheduler.models.servers.address import KEYS_VARIABLE, Address

T = TypeVar("T")

_BUSY, _DOWN = {429}, {502, 503, 504, 529}
_MAY_PASS = {408, 409}
# No wait mends these, though they come with the status of a rate limit.
_NO_QUOTA = re.compile(r"insufficient_quota|credit_balance_exhausted|spend_limit_exceeded")
_TRIES_OF_A_FAILING_REQUEST = 4
_CONNECT_SECONDS = 10
_QUOTA_SECONDS = 300

_in_check = ContextVar("in_check", default=False)


class ServerError(Exception):
    """The server fails on this request, or refuses it."""


class BadRequestError(ServerError):
    """The server finds fault with the request, as `detail` says in full."""

    detail = ""


class ServerChangedError(OutageError):
    """The server no longer holds the weights that it had."""


class _MayPassError(ServerError):
    pass


class _BusyError(OutageError):
    pass


class _HopelessError(OutageError):
    """The server will not serve again soon, so no retry is made."""


@dataclass(frozen=True)
class RequestLimits:
    concurrency: int = 64
    seconds: float = 300.0  # For one reply, and for a server that is busy or down.


class HttpClient:
    """Talks to one server from a thread of its own, so all problems share the connections."""

    def __init__(self, address: Address, limits: RequestLimits) -> None:
        self.url = address.url
        # After a failure, the server may have restarted. No request goes out until this passes.
        self.check: Callable[[], Coroutine[Any, Any, None]] | None = None
        self._checking: asyncio.Task[None] | None = None
        self._in_doubt = False
        self._down_since: float | None = None
        self.seconds_down = 0.0
        self._not_before = self._held_seconds = 0.0  # A Retry-After holds for every request.
        self._key, self._limits = address.key, limits
        self._slots = asyncio.Semaphore(limits.concurrency)
        self._connections = httpx2.AsyncClient(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.key}"} if address.key else {},
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
        )
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="http", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Start a coroutine on the client's thread, as any that calls `request` must be."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def request(
        self,
        path: str,
        body: object = None,
        *,
        patient: bool = True,
        extra_seconds: float = 0,
        sending: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> Any:
        """Give the server's reply, for which it may take `extra_seconds` more than is usual.

        Each time that the request is on its way, that is inside `sending`.
        """
        if _in_check.get():  # The requests that wait for the check hold the slots, and repeat it.
            return await self._send(path, body, self._limits.seconds)
        seconds = self._limits.seconds if patient else min(2.0, self._limits.seconds)
        failures, held_before = 0, self._held_seconds

        def worth_repeating(error: BaseException) -> bool:
            nonlocal failures
            failures += isinstance(error, _MayPassError)
            passing = isinstance(error, OutageError | _MayPassError)
            lasting = isinstance(error, ServerChangedError | _HopelessError)
            return passing and not lasting and failures < _TRIES_OF_A_FAILING_REQUEST

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(worth_repeating),
            wait=tenacity.wait_random_exponential(multiplier=0.25, max=15),
            stop=lambda state: max(state.idle_for, self._held_seconds - held_before) > seconds,
            reraise=True,
        )
        return await retrying(
            self._attempt, path, body, self._limits.seconds + extra_seconds, sending
        )

    def close(self) -> None:
        self.submit(self._disconnect()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _disconnect(self) -> None:
        unfinished = asyncio.all_tasks() - {asyncio.current_task()}
        for task in unfinished:
            task.cancel()
        await asyncio.gather(*unfinished, return_exceptions=True)
        await self._connections.aclose()

    async def _attempt(self, path: str, body: object, seconds: float, sending: Any) -> Any:
        async with self._slots:
            checked = False
            try:
                while (wait := self._not_before - time.monotonic()) > 0:
                    await asyncio.sleep(wait)
                await self._pass_check()
                checked = True
                with sending():
                    reply = await self._send(path, body, seconds)
            except (OutageError, ServerError) as error:
                self._in_doubt |= not (checked and isinstance(error, _BusyError))
                self._down_since = self._down_since or time.monotonic()
                raise
        if self._down_since:
            self.seconds_down += time.monotonic() - self._down_since
            self._down_since = None
        return reply

    async def _pass_check(self) -> None:
        async def run(check: Callable[[], Coroutine[Any, Any, None]]) -> None:
            _in_check.set(True)
            await check()

        if self._in_doubt and self.check:
            self._in_doubt, self._checking = False, asyncio.create_task(run(self.check))
            self._checking.add_done_callback(lambda task: task.cancelled() or task.exception())
        if self._checking:
            await asyncio.shield(self._checking)

    async def _send(self, path: str, body: object, seconds: float) -> Any:
        try:
            reply = await self._connections.request(
                "GET" if body is None else "POST",
                path,
                json=body,
                timeout=httpx2.Timeout(seconds, connect=_CONNECT_SECONDS),
            )
        except httpx2.ReadTimeout:
            raise _MayPassError(f"{self.url} did not reply within {seconds:.0f} s") from None
        except httpx2.HTTPError as error:
            raise OutageError(
                f"cannot reach {self.url}: {self._redact(first_line(error))}"
            ) from None
        said = f"{self.url}{path} answered {reply.status_code}"
        if reply.status_code in (401, 403):
            raise ServerError(f"{said}; give its key in {KEYS_VARIABLE} as HOST:PORT=KEY")
        if not reply.is_success:
            raise self._error(said, reply)
        try:
            return reply.json()
        except ValueError:
            raise ServerError(f"{said}, but not in JSON") from None

    def _error(self, said: str, reply: httpx2.Response) -> Exception:
        status, detail = reply.status_code, " ".join(self._redact(reply.text).split())
        cause = f"{said}: {detail[:200]}"
        if status == 402 or _NO_QUOTA.search(detail):
            return _HopelessError(f"the quota is used up. {cause}", _QUOTA_SECONDS)
        if status in (400, 422):
            (error := BadRequestError(cause)).detail = detail
            return error
        if (wait := _retry_after(reply.headers)) > self._limits.seconds:
            return _HopelessError(f"{cause}, and asks for a wait of {wait:.0f} s", wait)
        now = time.monotonic()
        self._held_seconds += max(0, now + wait - max(now, self._not_before))
        self._not_before = max(self._not_before, now + wait)
        if status in _BUSY | _DOWN:
            return _BusyError(cause) if status in _BUSY else OutageError(cause)
        may_pass = reply.is_server_error or status in _MAY_PASS
        return _MayPassError(cause) if may_pass else ServerError(cause)

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text


def _retry_after(headers: httpx2.Headers) -> float:
    """Read how many seconds a server wants to be left alone; 0 if it does not say."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) / unit):
                return max(0, seconds)
    date = parsedate_tz(headers.get("retry-after"))
    return max(0, mktime_tz(date) - time.time()) if date else 0
