"""Turns: what starts one, its steps and tool calls, and how it ends."""
