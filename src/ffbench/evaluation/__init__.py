"""The one way in which every model is scored, and the record that a run leaves."""
