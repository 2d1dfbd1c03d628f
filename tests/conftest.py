import pytest

pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def in_own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=30, help="runs to kill at random instants")
