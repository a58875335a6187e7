"""The `[hmm]` table."""

from cryproc.settings.section import Section


class HmmSettings(Section):
    """The `[hmm]` table."""
