"""The `[measures]` table."""

from cryproc.settings.section import Section


class MeasureSettings(Section):
    """The `[measures]` table."""
