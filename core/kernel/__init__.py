"""What every subject is built on: records, rows, state, and the shapes of rules."""
