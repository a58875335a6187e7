"""The `[input]` and `[store]` tables."""

from urllib.parse import urlsplit

from pydantic import Field, field_validator

from cryproc.settings.section import Section


class S3Settings(Section):
    """How to reach one S3 service. Keys are never settings: they come from the environment or an AWS profile."""

    endpoint_url: str | None = Field(None, description="Address of the service; `AWS_ENDPOINT_URL` if unset.")
    profile: str | None = Field(None, description="AWS profile that holds the keys.")
    key_variables: str | None = Field(
        None,
        pattern=r"^[A-Z][A-Z0-9_]{0,15}$",
        description="A prefix `P`: read the keys from `P_ACCESS_KEY_ID` and `P_SECRET_ACCESS_KEY`.",
    )

    @field_validator("endpoint_url")
    @classmethod
    def _plain_address(cls, url: str | None) -> str | None:
        if url is not None and ("@" in url or "?" in url or urlsplit(url).scheme not in ("http", "https")):
            raise ValueError("must be an http:// or https:// address without keys in it")
        return url
