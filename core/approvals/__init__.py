"""Approvals: a person allows or denies one tool call, and may grant what it needs."""
