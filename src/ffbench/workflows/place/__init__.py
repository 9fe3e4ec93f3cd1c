"""Where the next sensors would lower the error most, and which present ones add least."""
