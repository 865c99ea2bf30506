"""What readers, inference and writers share. Imports nothing else of logbridge."""
