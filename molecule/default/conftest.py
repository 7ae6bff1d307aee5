import os

import pytest


def pytest_runtest_setup():
    if not os.environ.get("HOSTTUNE_LAB"):
        pytest.skip("these follow molecule's steps: run make scenarios ONLY=default")
