import pytest

from fastresample.fitters._paths import PATHS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker gets all cases of a folder of paths, or both would compile its kernels."""
    for item in items:
        if item.path.name == "test_fast_path_contract.py" and hasattr(item, "callspec"):
            estimator = getattr(item.callspec.params.get("case"), "estimator", None)
            path = PATHS.get(type(estimator).__name__, "")
            item.add_marker(pytest.mark.xdist_group(path.partition(".")[0] or "others"))
