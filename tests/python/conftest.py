import os
import tempfile

# SciPy reads this as it is imported.
os.environ["SCIPY_ARRAY_API"] = "1"

cache = tempfile.TemporaryDirectory(prefix="weft-test-")
os.environ["WEFT_CACHE_DIR"] = cache.name
