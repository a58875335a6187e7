"""The `[labels]` table."""

from cryproc.settings.section import Section


class LabelSettings(Section):
    """The `[labels]` table."""
