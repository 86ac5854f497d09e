"""Ready-made analyses: a table in, and a report out."""
