"""A stand-in for the `rke` program, and the images that it runs. It shares no code with the collection."""
