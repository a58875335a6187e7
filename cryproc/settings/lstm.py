"""The `[lstm]` table."""

from cryproc.settings.section import Section


class LstmSettings(Section):
    """The `[lstm]` table."""
