"""Polygenic scores and time to disease progression.

The public names are listed in ``__init__.pyi`` and load on first use, which keeps the import fast.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
