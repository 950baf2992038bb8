"""The rules of tickets, Delegations, Flows and reviews."""
