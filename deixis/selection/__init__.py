"""From a program and a scene to a choice of objects. It uses numpy, with no torch and no files."""
