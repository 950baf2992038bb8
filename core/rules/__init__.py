"""The rules of the main job, a module for each subject."""
