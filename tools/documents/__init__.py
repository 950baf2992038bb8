"""PDF, Word and spreadsheet files, read as text in a process of their own."""
