import threading

import pytest
import torch

from cclib._threads import for_each
from tests.engines import threads


def test_tasks_run_side_by_side_and_their_results_come_in_order():
    meeting, found = threading.Barrier(2, timeout=60), []

    def task(item):
        if item:  # the first runs alone
            meeting.wait()
        return item, torch.get_num_threads()

    with threads(3):
        for_each(task, range(7), found.append, 2)
        assert torch.get_num_threads() == 3
    assert found == [(0, 3), *((item, 1) for item in range(1, 7))]


def test_an_error_ends_the_work_soon_and_gives_the_threads_back():
    begun = []

    def task(item):
        begun.append(item)
        return 1 / (item - 5)

    with threads(3):
        with pytest.raises(ZeroDivisionError):
            for_each(task, range(1_000), float, 2)
        assert torch.get_num_threads() == 3
    assert len(begun) < 10
