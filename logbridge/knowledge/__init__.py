"""What is known of training frameworks, as data. `profiles` describes the files in `frameworks/`."""
