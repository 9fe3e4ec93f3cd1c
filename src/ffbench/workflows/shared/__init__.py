"""What the commands that read station files have in common."""
