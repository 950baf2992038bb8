"""The actors: Policy, Inbox, Journal, Orchestrator and Assignment."""
