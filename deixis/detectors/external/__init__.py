"""Other people's detectors: checkpoints and commands."""
