"""The families of the suite, one folder each. Nothing outside a folder knows what is in it."""

import importlib
import pkgutil
import warnings

from avr_gym.core import references


def discover() -> None:
    """Import every family's declaration, which registers it. Another package that is broken must not break the rest."""
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    for name, reference in references.installed("families").items():
        try:
            importlib.import_module(reference.partition(":")[0])
        except Exception as error:
            warnings.warn(f"the family {name} is left out, since importing it failed: {error!r}", stacklevel=2)
