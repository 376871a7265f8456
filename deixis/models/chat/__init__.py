"""Language models, with or without eyes, in this process or behind a server."""
