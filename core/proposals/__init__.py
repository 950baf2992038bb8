"""Proposals: what a bot asks a person to approve for the future, while its Turn goes on."""
