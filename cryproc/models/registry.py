"""Where each method lives. A method is imported on first use, because torch and hmmlearn load slowly."""

from importlib import import_module

from cryproc.models.base import Model

_CLASSES = {
    ("cry", "lstm"): "lstm.model.LstmModel",
    ("phases", "lstm"): "lstm.model.LstmModel",
    ("cry", "hmm"): "hmm.model.HmmModel",
    ("phases", "hmm"): "hmm.model.HmmModel",
    ("cry", "coro"): "coro.model.CoroModel",
    ("prolongations", "hmm"): "prolongations.model.ProlongationModel",
}


def model_class(task: str, method: str) -> type[Model]:
    """The class that implements a method for a task."""
    module, _, name = _CLASSES[task, method].rpartition(".")
    return getattr(import_module(f"cryproc.models.{module}"), name)
