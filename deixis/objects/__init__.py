"""The store of an image's objects: what the detectors found, the outlines that were drawn, and the verdicts."""
