"""Real clusters to test the collection against. See README.md in this folder."""
