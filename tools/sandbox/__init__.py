"""Running programs: the sandbox, and the bounds on a process."""
