"""The durable runtimes that Wakeful is compared with, each set up for its best figure."""
