"""Changes to a run on its way to a writer: corrections, checks, thinning, estimated times, masking and attachments."""
