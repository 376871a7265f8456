"""What a query gives back: the result in Python, and the files of its folder."""
