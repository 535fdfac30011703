"""The quick tests need no model hub and no shared data. Their fixtures are in tests/conftest.py."""

import os

# Set before any test imports a hub client, so that a download fails here and not only on a closed network.
os.environ["HF_HUB_OFFLINE"] = "1"
