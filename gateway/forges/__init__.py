"""Talks to GitHub and Gitea: opens pull requests, and reads what became of them."""
