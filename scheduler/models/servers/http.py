"""HTTP to one server: so many requests at a time, each retried while that may help."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import dataclass
from threading import Thread
from typing import Any, TypeVar

import httpx2
import tenacity

from cobeam.reasoning.errors import OutageError, first_line
from cobeam.scheduler.models.servers.address import KEYS_VARIABLE, Address

T = TypeVar("T")

_BUSY, _DOWN = {429}, {502, 503, 504}
_TRIES_OF_A_FAILING_REQUEST = 4
_CONNECT_SECONDS = 10

_in_check = ContextVar("in_check", default=False)


class ServerError(Exception):
    """The server fails on this request, or refuses it."""


class ServerChangedError(OutageError):
    """The server no longer holds the weights that it had."""


class _MayPassError(ServerError):
    pass


class _BusyError(OutageError):
    pass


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
        self, path: str, body: object = None, *, patient: bool = True, extra_seconds: float = 0
    ) -> Any:
        """Give the server's reply, for which it may take `extra_seconds` more than is usual."""
        if _in_check.get():  # The requests that wait for the check hold the slots, and repeat it.
            return await self._send(path, body, self._limits.seconds)
        seconds = self._limits.seconds if patient else min(2.0, self._limits.seconds)
        failures = 0

        def worth_repeating(error: BaseException) -> bool:
            nonlocal failures
            failures += isinstance(error, _MayPassError)
            passing = isinstance(error, OutageError | _MayPassError)
            lasting = isinstance(error, ServerChangedError)
            return passing and not lasting and failures < _TRIES_OF_A_FAILING_REQUEST

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(worth_repeating),
            wait=tenacity.wait_random_exponential(multiplier=0.25, max=15),
            stop=lambda state: state.idle_for > seconds,
            reraise=True,
        )
        return await retrying(self._attempt, path, body, self._limits.seconds + extra_seconds)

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

    async def _attempt(self, path: str, body: object, seconds: float) -> Any:
        async with self._slots:
            checked = False
            try:
                await self._pass_check()
                checked = True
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
            kind: type[Exception] = _MayPassError if reply.is_server_error else ServerError
            kind = OutageError if reply.status_code in _DOWN else kind
            kind = _BusyError if reply.status_code in _BUSY else kind
            raise kind(f"{said}: {' '.join(self._redact(reply.text).split())[:200]}")
        try:
            return reply.json()
        except ValueError:
            raise ServerError(f"{said}, but not in JSON") from None

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text
