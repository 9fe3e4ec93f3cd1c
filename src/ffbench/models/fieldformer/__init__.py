"""FieldFormer and the paper's two ablations of it."""
