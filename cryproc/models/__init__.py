"""Methods: frames in, segments out. Nothing here touches files, the clock or the environment."""
