"""The tests that screening applies. Arrays of series here are (S, T): one variable, with NaN in the gaps."""
