import warnings

import pytest
from sklearn.exceptions import ConvergenceWarning


@pytest.fixture(autouse=True)
def _only_expected_warnings():
    """Any other warning about generated data is a false alarm."""
    warnings.simplefilter("error", UserWarning)
    warnings.simplefilter("ignore", ConvergenceWarning)
    warnings.filterwarnings("ignore", ".*a code for a missing value")
