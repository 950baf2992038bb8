"""An exchange as its user meets it: a message, a tool call and a streamed reply."""
