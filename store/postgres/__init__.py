"""PostgreSQL as the log of record, which the Hosts of one home share."""
