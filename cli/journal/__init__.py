"""`wakeful journal`."""
