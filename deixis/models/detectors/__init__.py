"""The ways of finding candidates. Each fits `protocols.Detector`."""
