import pytest


@pytest.fixture(autouse=True, scope="module")
def single_thread():
    """Models this small gain nothing from more threads, which stall on a busy machine."""
    torch = pytest.importorskip("torch")
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("OMP_NUM_THREADS", "1")
        yield
    torch.set_num_threads(thread_count)


@pytest.fixture
def cpu_workers(monkeypatch):
    """Hide the GPUs from worker processes. One GPU would cap the process count and select bf16."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
