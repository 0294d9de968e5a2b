"""Whole tasks on each core. Split within each operation, short tasks gain little from a second."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch

Item = TypeVar("Item")
Result = TypeVar("Result")


def for_each(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    take: Callable[[Result], object],
    threads: int,
) -> None:
    """Run a task on each item, and hand the results to ``take`` in order, on the caller's thread.

    Meanwhile torch keeps to one thread a task. Only a few results are held at a time. The first
    task runs alone, so that whatever the tasks cache is made once.
    """
    for item in items[:1] if threads > 1 else items:
        take(task(item))
    if threads == 1 or len(items) < 2:
        return
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))
    with one_thread(), pool:
        for item in items[1:]:
            running.append(pool.submit(task, item))
            if len(running) > threads:
                take(running.popleft().result())
        for future in running:
            take(future.result())


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep torch from splitting its operations among threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
