"""Several Hosts for one home: which of them leads, and passing requests to that one."""
