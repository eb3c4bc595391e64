"""HTTP to one server: so many requests at a time, each retried while that may help."""

import asyncio
from collections.abc import Coroutine
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread
from typing import Any, TypeVar

import httpx2
import tenacity

from cobeam.reasoning.errors import OutageError, first_line
from cobeam.scheduler.servers.address import KEYS_VARIABLE, Address

T = TypeVar("T")

_BUSY_OR_DOWN = {429, 502, 503, 504}
_TRIES_OF_A_FAILING_REQUEST = 4
_CONNECT_SECONDS = 10


class ServerError(Exception):
    """The server fails on this request, or refuses it."""


class _MayPassError(ServerError):
    pass


@dataclass(frozen=True)
class Patience:
    concurrency: int = 64
    seconds: float = 300.0  # For one reply, and for a server that is busy or down.


class Link:
    """It has a thread of its own, on which every problem's requests share the connections."""

    def __init__(self, address: Address, patience: Patience) -> None:
        self.url = address.url
        self._key, self._patience = address.key, patience
        self._slots = asyncio.Semaphore(patience.concurrency)
        self._client = httpx2.AsyncClient(
            base_url=address.url,
            headers={"Authorization": f"Bearer {address.key}"} if address.key else {},
            timeout=httpx2.Timeout(patience.seconds, connect=_CONNECT_SECONDS),
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
        )
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, name="link", daemon=True)
        self._thread.start()

    def submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        """Coroutines that call `request` must be started here."""
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def request(self, path: str, body: object = None, *, patient: bool = True) -> Any:
        seconds = self._patience.seconds if patient else min(2.0, self._patience.seconds)
        failures = 0

        def worth_repeating(error: BaseException) -> bool:
            nonlocal failures
            failures += isinstance(error, _MayPassError)
            passing = isinstance(error, OutageError | _MayPassError)
            return passing and failures < _TRIES_OF_A_FAILING_REQUEST

        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(worth_repeating),
            wait=tenacity.wait_random_exponential(multiplier=0.25, max=15),
            stop=lambda state: state.idle_for > seconds,
            reraise=True,
        )
        return await retrying(self._send, path, body)

    def close(self) -> None:
        self.submit(self._client.aclose()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _send(self, path: str, body: object) -> Any:
        try:
            async with self._slots:
                reply = await self._client.request(
                    "GET" if body is None else "POST", path, json=body
                )
        except httpx2.ReadTimeout:
            waited = f"{self._patience.seconds:g} s"
            raise _MayPassError(f"{self.url} did not reply within {waited}") from None
        except httpx2.HTTPError as error:
            raise OutageError(
                f"cannot reach {self.url}: {self._redact(first_line(error))}"
            ) from None
        said = f"{self.url}{path} answered {reply.status_code}"
        if reply.status_code in (401, 403):
            raise ServerError(f"{said}; give its key in {KEYS_VARIABLE} as HOST:PORT=KEY")
        if not reply.is_success:
            kind: type[Exception] = _MayPassError if reply.is_server_error else ServerError
            kind = OutageError if reply.status_code in _BUSY_OR_DOWN else kind
            raise kind(f"{said}: {' '.join(self._redact(reply.text).split())[:200]}")
        try:
            return reply.json()
        except ValueError:
            raise ServerError(f"{said}, but not in JSON") from None

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text
