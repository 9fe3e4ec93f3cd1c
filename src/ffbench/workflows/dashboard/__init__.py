"""``ffbench wandb``: uploads and the comparison workspace."""
