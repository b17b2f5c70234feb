import pytest

from polars_metrics._inputs.build import remembered


@pytest.fixture(params=["in-memory", "streaming"])
def engine(request):
    return request.param


@pytest.fixture
def monkeypatch(monkeypatch):
    """Remembered expressions hold the limits that they were built with, so a patch forgets them."""
    patch = monkeypatch.setattr
    monkeypatch.setattr = lambda *args, **options: (patch(*args, **options), remembered.cache_clear())
    yield monkeypatch
    remembered.cache_clear()
