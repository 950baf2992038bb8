"""The ways in and out: HTTP API, console, webhooks and chat channels."""
