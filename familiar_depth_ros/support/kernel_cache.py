"""Where the kernels' machine code is kept between runs."""

import logging
from functools import cache
from typing import Any


def attach_cache(dispatcher: Any) -> Any:
    """Give a Numba dispatcher its cache on disk, if there is a folder for it."""
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        _warn_of_no_folder()
    return dispatcher


@cache
def _warn_of_no_folder() -> None:
    logging.getLogger(__name__).warning(
        "no cache folder is writable, so every start compiles: set NUMBA_CACHE_DIR to one that is"
    )
