"""Approvals: a person allows or denies one tool call."""
