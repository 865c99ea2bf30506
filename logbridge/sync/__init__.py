"""What a destination holds, and what has to be written to bring it up to date."""
