"""What `import cryproc` offers."""

import inspect
import subprocess
import sys

import pytest

import cryproc
from cryproc.pipeline.request import make_request


def test_importing_costs_nothing():
    script = "import sys, cryproc; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize("name", [name for name in cryproc.__all__ if name[0].islower()])
def test_each_function_is_reached_by_its_name(name):
    assert getattr(cryproc, name).__name__ == name


def test_run_spells_out_every_option_of_a_request_with_the_same_default():
    public, inner = (
        {name: option.default for name, option in inspect.signature(function).parameters.items() if name != "tasks"}
        for function in (cryproc.run, make_request)
    )
    assert inner.items() <= public.items()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["a.wav", "phases"], {}, "options by name"),
        (["a.wav", 8000], {}, "its own sample rate"),
        (["a.wav"], {"task": ["cry", "phases"]}, "one task"),
        ([["a.wav", "b.wav"]], {}, "one file"),
    ],
)
def test_annotate_names_a_slip(arguments, options, message):
    with pytest.raises(cryproc.UsageError, match=message):
        cryproc.annotate(*arguments, **options)
