"""What a page says in words: the answer, why it was chosen, and what was checked."""
