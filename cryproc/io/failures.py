"""Telling a failure of storage from a fault in the program."""

from cryproc.io.location import Location


def storage_errors(location: Location) -> tuple[type[Exception], ...]:
    """What a failing disk or service raises. s3fs passes on botocore's and aiohttp's errors once it has retried."""
    if not location.is_s3:
        return (OSError,)
    from aiohttp import ClientError
    from botocore.exceptions import BotoCoreError

    return (OSError, BotoCoreError, ClientError)
