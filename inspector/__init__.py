"""Questions that the journal can answer, read-only."""
