"""The adapter that runs the imputers of PyPOTS as models."""
