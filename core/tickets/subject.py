"""Importing this registers the Facts, tables, reactions and duties of tickets."""

from ..merge_requests import git_jobs, merging, reviews
from . import cases, delegations, erasure, start_fence

PARTS = (cases, git_jobs, delegations, start_fence, merging, reviews, erasure)
