"""What is known of training logs, as data: their words, and a profile of each framework."""
