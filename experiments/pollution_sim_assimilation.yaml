# The model chooses its own priors from the training readings, so nothing is tuned for this pair.
data: data/pollution_sim.yaml
model: models/assimilation.yaml
