"""The user's labelled objects, in the formats of detectors and labelling tools."""
