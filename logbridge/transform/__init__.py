"""Changes to a run on its way to a writer: corrections, thinning, estimated times, masking and attachments."""
