"""Other people's formats: audio, label files and manifests."""
