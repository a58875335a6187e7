"""Options that several commands share. Nothing heavy is imported here, so that `--help` is instant."""

from typing import Annotated

from typer import Argument, Option

Input = Annotated[
    str,
    Argument(
        metavar="INPUT",
        help="A folder or s3:// prefix with one subfolder per site, one audio file, or a CSV manifest.",
        show_default=False,
    ),
]
Store = Annotated[str, Argument(metavar="STORE", help="A store: a folder or s3:// prefix.", show_default=False)]
Tasks = Annotated[
    list[str] | None,
    Option("--task", metavar="TASK", help="cry (the default), phases or prolongations. Repeat it for several."),
]
Config = Annotated[str | None, Option("--config", metavar="FILE", help="Settings, as TOML.")]
Workers = Annotated[
    int | None,
    Option("--workers", metavar="N", help="Worker processes; one per core by default. 0 works in this process."),
]
Cluster = Annotated[
    str,
    Option(
        "--cluster", metavar="KIND", help="local, slurm, kubernetes, or a Dask scheduler's tcp:// or tls:// address."
    ),
]
Out = Annotated[str, Option("--out", metavar="STORE", help="Where the results go: a folder or s3:// prefix.")]
Method = Annotated[str | None, Option("--method", metavar="METHOD", help="lstm (the default), hmm or coro.")]
Model = Annotated[str | None, Option("--model", metavar="PATH", help="Annotate with this stored model; train nothing.")]
NoAdapt = Annotated[bool, Option("--no-adapt", help="Skip self-training.")]
NoMeasures = Annotated[bool, Option("--no-measures", help="Skip the acoustic measures.")]
