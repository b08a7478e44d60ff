import os
from pathlib import Path

import pytest

# Set before anything imports W&B, and inherited by the commands that tests start.
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"


@pytest.fixture(scope="session")
def test_data():
    """The folder of real photos and meshes."""
    folder = os.environ.get("SHOWONCE_TEST_DATA")
    if not folder:
        pytest.skip("needs real data: set SHOWONCE_TEST_DATA")
    return Path(folder).resolve()
