"""The `[coro]` table."""

from cryproc.settings.section import Section


class CoroSettings(Section):
    """The `[coro]` table."""
