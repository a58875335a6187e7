"""The recipe for the bundled network: `python -m training.lstm.train --help`."""
