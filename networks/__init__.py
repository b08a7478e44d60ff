"""Plain networks, their pre- and post-processing, and their weights."""

import importlib
import importlib.util
import os
import sys

# torchvision imports triton, which crashes if it binds to the LLVM that Mesa loads for rendering.
if sys.platform == "linux" and importlib.util.find_spec("triton"):
    importlib.import_module("torch")
    _flags = sys.getdlopenflags()
    sys.setdlopenflags(_flags | os.RTLD_DEEPBIND)
    try:
        importlib.import_module("triton")
    finally:
        sys.setdlopenflags(_flags)
