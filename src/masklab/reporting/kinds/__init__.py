"""The tables and figures of each kind of result, one file for a kind.

Every file here is imported, and so registers its functions with `reporting.presentation`. Each
title and axis says whether its numbers are simulated, modelled or measured.
"""

import importlib
import pkgutil

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
