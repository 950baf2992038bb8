"""Starting, restarting, reloading and stopping the Host."""
