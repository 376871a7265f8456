"""A text as plain words: the closed word classes, numbers, repairs, and a cursor over them."""
