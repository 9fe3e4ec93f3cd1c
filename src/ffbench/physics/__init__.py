"""Each equation once, for the simulators and the physics-informed models alike."""
