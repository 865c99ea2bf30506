"""A function for each command, and the reports that they return."""
