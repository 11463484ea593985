import pytest

from fastresample.scheduling import _worker


@pytest.fixture
def no_new_work(monkeypatch):
    """After this is called, only a benchmark's cells, which replay their own journals, may run."""
    real = _worker.Worker.__call__

    def cells_only(worker, piece, is_suspect):
        assert hasattr(piece, "dataset")
        return real(worker, piece, is_suspect)

    return lambda: monkeypatch.setattr(_worker.Worker, "__call__", cells_only)
