"""Telling a failure of storage from a fault in the program."""

import errno

from cryproc.io.location import Location


def storage_errors(location: Location) -> tuple[type[Exception], ...]:
    """What a failing disk or service raises. s3fs passes on botocore's and aiohttp's errors once it has retried."""
    if not location.is_s3:
        return (OSError,)
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError

    return (OSError, BotoCoreError, ClientError)


def is_outage(location: Location, error: Exception) -> bool:
    """Whether one of the `storage_errors` is the service's fault, and not the file's, the address's or the keys'."""
    if not location.is_s3:
        return False
    from botocore.exceptions import NoCredentialsError, PartialCredentialsError, ProfileNotFound
    from s3fs.utils import FileExpired

    keys = NoCredentialsError, PartialCredentialsError, ProfileNotFound
    invalid = getattr(error, "errno", None) == errno.EINVAL  # How s3fs reports a request that can never succeed.
    return not (invalid or isinstance(error, (FileNotFoundError, PermissionError, FileExpired, *keys)))
