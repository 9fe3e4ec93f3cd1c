"""Writing results in the layout and format of the user's own files."""
