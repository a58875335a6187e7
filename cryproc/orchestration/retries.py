"""Which errors are worth another try."""

import errno
from typing import Any

from cryproc.errors import ClusterError, CryprocError, DamagedError, StoreError

_LASTING = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)
_LASTING_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)


def storage_trouble(_task: Any, _run: Any, state: Any) -> bool:
    """A task's `retry_condition_fn`: storage that is away or busy may be back soon, and all else would fail again.

    An error from a worker has lost its cause on the way, so a `StoreError` without one gets the benefit of the doubt.
    """
    import aiohttp
    from botocore import exceptions as boto

    error = state.data
    cause = error.__cause__ if isinstance(error, CryprocError) else error
    if isinstance(error, DamagedError | ClusterError):
        return False
    if cause is None:
        return isinstance(error, StoreError)
    lasting = isinstance(cause, _LASTING) or getattr(cause, "errno", None) in _LASTING_NUMBERS
    return isinstance(cause, (OSError, boto.ConnectionError, boto.HTTPClientError, aiohttp.ClientError)) and not lasting
