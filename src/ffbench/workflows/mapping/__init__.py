"""``ffbench map``: the field between a user's stations."""
