"""A reader for each format of labels. It reads all that a file states about its objects, or refuses the file."""
