"""The `[prolongations]` table."""

from cryproc.settings.section import Section


class ProlongationSettings(Section):
    """The `[prolongations]` table."""
