"""`python -m cryproc` is the `cryproc` command."""

from cryproc.cli.main import main

if __name__ == "__main__":
    main()
