"""`wakeful chat`, and following a bot's answer as it comes."""
