"""Record framing of .tfevents and .wandb files, shared by their readers and writers."""
