"""The `[cluster]` table."""

from cryproc.settings.section import Section


class ClusterSettings(Section):
    """The `[cluster]` table."""
