"""The Host's own git work for merge requests."""
