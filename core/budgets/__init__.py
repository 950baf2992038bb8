"""Budgets, and what model calls cost."""
