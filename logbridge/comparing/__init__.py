"""Which run won: a summary of each run, the ranked table that is made of them, and its text and figure."""
