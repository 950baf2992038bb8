"""What keeps a home in order while no one looks: its room, its journal and its backups."""
