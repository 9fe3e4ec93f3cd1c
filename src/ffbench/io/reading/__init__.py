"""The reader of users' own station files. ``reader.read_stations`` ties its parts together."""
