"""Importing this registers the Facts, tables, reactions and duties of tickets."""

from . import cases, delegations, fence

PARTS = (cases, delegations, fence)
