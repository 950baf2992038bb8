"""The main job, played on a scripted model."""
