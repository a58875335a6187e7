"""Telling a failure of storage from a fault in the program."""

import errno

from cryproc.errors import UnavailableError
from cryproc.io.location import Location

_LASTING = (PermissionError, FileNotFoundError, NotADirectoryError, IsADirectoryError)
_LASTING_NUMBERS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EINVAL, errno.ENAMETOOLONG)


def storage_errors(location: Location) -> tuple[type[Exception], ...]:
    """What a failing disk or service raises. s3fs passes on botocore's and aiohttp's errors once it has retried."""
    if not location.is_s3:
        return (OSError,)
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError

    return (OSError, BotoCoreError, ClientError)


def may_pass(location: Location, error: Exception) -> bool:
    """Whether one of the `storage_errors` is the storage's fault, and not the file's, the address's or the keys'."""
    if isinstance(error, _LASTING) or getattr(error, "errno", None) in _LASTING_NUMBERS:
        return False
    if not location.is_s3:
        return True
    from aiohttp import ClientError
    from botocore import exceptions as boto
    from s3fs.utils import FileExpired

    passing = OSError, ClientError, boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError
    return isinstance(error, passing) and not isinstance(error, FileExpired)


def reason(error: Exception) -> str:
    """The words of one of the `storage_errors`. fsspec's timeout has none of its own."""
    return str(error) or "timeout"


def raise_if_outage(source: Location, error: Exception) -> None:
    """Stop the run if the input's service does not answer, rather than blame each of its files in turn."""
    if source.is_s3 and may_pass(source, error):
        raise UnavailableError(f"cannot read the input {source}: {reason(error)}") from error
