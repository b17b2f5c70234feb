"""Every metric by brute force, written from its formula and sharing no code with the package.

A twin has its method's name and options. It takes the complete rows of one group as NumPy arrays, with the
weights as `w`, and returns what Polars would give in Python: a number, a dict, a list of dicts or None.
"""

import functools
import importlib
import pkgutil


def count(prediction, *columns, w):
    return len(w)


@functools.cache
def twin(method):
    """The function of that name that a module here defines, or None."""
    families = [
        importlib.import_module(f"{__name__}.{family.name}") for family in pkgutil.iter_modules(__path__)
    ]
    own = (vars(f)[method] for f in families if getattr(vars(f).get(method), "__module__", "") == f.__name__)
    aliases = (vars(f)[method] for f in families if method in vars(f))
    return count if method == "count" else next(own, None) or next(aliases, None)
