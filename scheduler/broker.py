"""The Celery app. A message carries only a job's id; SQL knows everything else."""

from collections.abc import Iterable
from urllib.parse import urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from cobeam.reasoning.errors import InputError, OutageError, first_line
from cobeam.storage.database import quote_password

TASK_NAME = "cobeam.solve"
BROKER_ERRORS = (OperationalError, RedisError)

_REDIS_SCHEMES = ("redis", "rediss", "redis+socket")


class Broker:
    """Redis at `url`, or without one a queue inside this process."""

    def __init__(self, url: str | None) -> None:
        if url is not None:
            _check(url := quote_password(url))
        self.in_process = url is None
        self.app = Celery("cobeam", set_as_current=False)
        self.app.conf.update(
            broker_read_url=url or "memory://",
            broker_write_url=url or "memory://",
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            accept_content=["json"],
            task_serializer="json",
            task_ignore_result=True,
            # Leases guard the work. With late acks, Redis would redeliver every long task.
            task_acks_late=False,
            worker_enable_remote_control=False,
            worker_hijack_root_logger=False,
        )
        if url is None:
            self.app.conf.update(
                broker_transport_options={"polling_interval": 0.05},
                worker_prefetch_multiplier=0,  # No limit: there is no other worker to share with.
            )
        else:
            self.app.conf.update(
                broker_transport_options={
                    "ack_emulation": False,
                    "socket_timeout": 5,
                    "socket_connect_timeout": 5,
                    "max_retries": 1,
                },
                worker_prefetch_multiplier=1,
                worker_disable_prefetch=True,
            )

    def check(self) -> None:
        """Make sure that Redis answers, so that a wrong URL shows before anything is stored."""
        try:
            with self.app.connection_for_write() as connection:
                connection.ensure_connection(max_retries=0).default_channel.client.ping()
        except BROKER_ERRORS as error:
            raise OutageError(f"cannot use the broker: {first_line(error)}") from error

    def length(self, queue: str) -> int:
        with self.app.pool.acquire(block=True) as connection:
            return int(connection.default_channel.queue_declare(queue).message_count)

    def publish(self, queue: str, job_ids: Iterable[int]) -> None:
        for job_id in job_ids:
            self.app.send_task(TASK_NAME, [job_id], queue=queue, ignore_result=True)


def _check(url: str) -> None:
    try:
        parts = urlsplit(url)
        valid = parts.scheme in _REDIS_SCHEMES and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError("the broker must be a Redis URL like redis://host:6379/0")
