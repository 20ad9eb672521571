import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_folder():
    """The optional folder of public data sets."""
    if "GDFAST_DATA" not in os.environ:
        pytest.skip("needs the public data sets; set GDFAST_DATA to their folder")
    return Path(os.environ["GDFAST_DATA"])
