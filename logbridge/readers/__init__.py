"""One module a format. A reader reports what a source says; inference decides what it means."""
