from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread

from threadpoolctl import threadpool_info

from nightreel.tasks.models.kernels.parallel import use_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_keeps_to_one_thread_until_the_last_of_two_tasks_ends():
    has_started, may_end = Event(), Event()

    def other_task():
        with use_threads(2):
            has_started.set()
            may_end.wait()

    other = Thread(target=other_task, daemon=True)
    before = blas_threads()
    with use_threads(2):
        other.start()
        has_started.wait()
    meanwhile = blas_threads()
    may_end.set()
    other.join()
    assert meanwhile <= {1}
    assert blas_threads() == before


def test_any_thread_can_hold_blas_to_one():
    held = use_threads(2)(blas_threads)
    with ThreadPoolExecutor(1) as other:
        assert held() | other.submit(held).result() | held() <= {1}
