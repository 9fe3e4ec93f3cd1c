"""Tables, figures and pages, from results that are already there."""
