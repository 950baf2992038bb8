"""Tickets, tags and Delegations."""
