"""What another profile would have done with a bot's Sources."""
