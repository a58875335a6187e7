"""From the names that people type to the classes of the tasks."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from cryproc.settings.labels import LabelSettings
from cryproc.tasks import BACKGROUND, TASKS

(CRY,) = TASKS["cry"].labels
PHASES = TASKS["phases"].labels
CRY_CLASSES = frozenset((CRY, *PHASES))
ANNOTATED = "annotated"
"""Marks a span that was listened to. Time outside such spans is neither trained on nor scored."""
UNNAMED = "unnamed"
"""Stands for the name of a region that has none."""

# Nothing as short as a phoneme's symbol is here, since those are the classes of the prolongations task.
_SPELLINGS = {
    CRY: "cries crying infantcry infantcries infantcrying babycry babycries babycrying cryingbaby childcry",
    PHASES[0]: "exp expir expiration expirations expiratory expiratorycry expiratoryphase cryexp exhale exhalation",
    PHASES[1]: "ins insp inspir inspiration inspirations inspiratory inspiratorycry inspiratoryphase cryinsp inscry "
    "inhale inhalation",
    BACKGROUND: "bg backgroundnoise silence silent sil nocry noncry notcry notcrying residual",
    ANNOTATED: "annotatedspan",
    UNNAMED: "",
}


def fold(name: str) -> str:
    """A name without what people vary by accident.

    >>> fold(" Infant-Cry"), fold("exp_cry")
    ('infantcry', 'expcry')
    """
    return re.sub(r"[\s_\-\0\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold()).removesuffix(".")


def namer(settings: LabelSettings) -> Callable[[str], str]:
    """A function from a typed name to its class. A name that nothing matches stays as typed."""
    known = {fold(spelling): name for name, others in _SPELLINGS.items() for spelling in (name, *others.split())}
    known |= {fold(name): name for name in settings.residual if known.get(fold(name), BACKGROUND) == BACKGROUND}
    known |= {fold(typed) or UNNAMED: known.get(fold(meant), meant) for typed, meant in settings.map.items()}

    @cache
    def name_of(typed: str) -> str:
        return known.get(fold(typed) or UNNAMED) or " ".join(typed.split())

    return name_of
