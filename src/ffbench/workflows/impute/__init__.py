"""``ffbench impute``: filling the gaps of a user's files."""
