"""Importing this registers the Facts, tables, reactions and duties of tickets."""

from . import cases, chores, delegations, fence, merging, reviews, texts

PARTS = (cases, chores, delegations, fence, merging, reviews, texts)
