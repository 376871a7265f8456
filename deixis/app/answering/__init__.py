"""The work that the app does with the models. All of it runs in the one thread of its queue."""
