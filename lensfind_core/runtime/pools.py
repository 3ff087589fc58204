"""Where batches are computed: on threads, in worker processes, or on a Dask cluster.

``with pool(compute) as run`` starts the workers, and ``run(items)`` yields ``compute`` of each
item. It takes only a few items ahead of its results.
"""

import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from lensfind_core.errors import KILLED, LensfindError, reason
from lensfind_core.runtime.extras import import_extra

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future
    from multiprocessing import Queue

T = TypeVar("T")
Item = TypeVar("Item")
Run = Callable[[Iterable[Item]], Iterator[T]]
Pool = Callable[[Callable[[Any], Any]], AbstractContextManager[Run[Any, Any]]]

MANY = 4000  # objects, from which on processes repay their start
CONNECT_S = 10

_compute: Callable[[Any], Any]  # in a worker process


def allowed_cores() -> int:
    """Return the cores that affinity, a container's quota and LOKY_MAX_CPU_COUNT leave."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def on_threads(compute: Callable[[Item], T]) -> Iterator[Run[Item, T]]:
    """Compute in order, in this process."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    # The batches fill the cores; BLAS threads would only spin.
    with threadpool_limits(1), _running(ThreadPoolExecutor(allowed_cores()), compute) as run:
        yield run


@contextmanager
def on_processes(compute: Callable[[Item], T]) -> Iterator[Run[Item, T]]:
    """Compute in order, in a process for each core, which gets ``compute`` once."""
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    from lensfind_core.runtime.processes import Children

    spawn = Children()
    parcels, cores = spawn.Queue(), allowed_cores()  # as an argument it would hold up each start
    parcels.cancel_join_thread()
    parcel = pickle.dumps(compute)
    for _ in range(cores):
        parcels.put(parcel)
    try:
        executor = ProcessPoolExecutor(cores, spawn, _start_worker, (parcels,))
        with _running(executor, _compute_in_worker) as run:
            yield run
    except BrokenExecutor:
        raise LensfindError(KILLED) from None
    finally:
        parcels.close()


@contextmanager
def in_turn(compute: Callable[[Item], T]) -> Iterator[Run[Item, T]]:
    """Compute one item at a time, in the calling thread."""
    yield partial(map, compute)


def local_pool(objects: float) -> Pool:
    """Return the faster way to use this machine. Threads share the interpreter's lock."""
    return on_processes if objects >= MANY and may_start_processes() else on_threads


def may_start_processes() -> bool:
    """Tell whether there are cores for worker processes, and this is no background process itself."""
    from multiprocessing import current_process

    return not current_process().daemon and allowed_cores() > 1


@dataclass(frozen=True)
class Cluster:
    """The pool of a Dask scheduler. Results come in any order, and lost ones are made again."""

    address: str

    @contextmanager
    def __call__(self, compute: Callable[[Item], T]) -> Iterator[Run[Item, T]]:
        dask = import_extra("distributed", "`scheduler`", "cluster")
        try:
            client = dask.Client(self.address, timeout=CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LensfindError(
                f"No Dask scheduler answers at {self.address} ({reason(error)}); check the address."
            ) from error

        def run(shared: object, items: Iterable[Item]) -> Iterator[T]:
            running, items = dask.as_completed(loop=client.loop), iter(items)
            threads, counted = 0, -float("inf")
            while True:
                if time.monotonic() > counted + 1:
                    threads, counted = sum(client.nthreads().values()), time.monotonic()
                for item in islice(items, max(3 * threads + 1 - running.count(), 0)):
                    running.add(client.submit(_compute_on_one_core, shared, item, pure=False))
                if running.is_empty():
                    return
                yield next(running).result()

        with client:
            try:
                # As a task, and not scattered, it outlives the workers and reaches later ones.
                # cloudpickle can send a lambda, or a function that a notebook has defined.
                parcel = import_extra("cloudpickle", "`scheduler`", "cluster").dumps(compute)
                yield partial(run, client.submit(pickle.loads, parcel, pure=False))
            except (
                dask.KilledWorker,
                dask.client.FutureCancelledError,
                ImportError,
                OSError,
            ) as error:
                raise LensfindError(
                    f"The cluster at {self.address} failed ({reason(error)}); see that its workers "
                    "have lensfind and 1 GB each, and run this again to resume."
                ) from error


@contextmanager
def _running(executor: "Executor", compute: Callable[[Item], T]) -> Iterator[Run[Item, T]]:
    ahead = 2 * allowed_cores()

    def run(items: Iterable[Item]) -> Iterator[T]:
        running: deque[Future[T]] = deque()
        for item in items:
            running.append(executor.submit(compute, item))
            if len(running) > ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()

    try:
        yield run
    finally:
        executor.shutdown(cancel_futures=True)


def _start_worker(parcels: "Queue[bytes]") -> None:
    global _compute
    _compute = pickle.loads(parcels.get())


def _compute_in_worker(item: object) -> Any:
    return _compute_on_one_core(_compute, item)


def _compute_on_one_core(compute: Callable[[Item], T], item: Item) -> T:
    _limit_blas()
    return compute(item)


@cache
def _limit_blas() -> None:
    from threadpoolctl import threadpool_limits

    threadpool_limits(1)
