"""What every other layer shares: records, geometry, sampling, errors and safe file writing."""
