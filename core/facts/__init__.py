"""The Facts of the main job, and what each does to the rows."""
