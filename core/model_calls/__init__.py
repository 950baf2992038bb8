"""Model calls: where each goes, whether its answer counts, and what follows a failure."""
