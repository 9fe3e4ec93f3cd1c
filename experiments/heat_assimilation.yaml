# The model chooses its own priors from the training readings, so nothing is tuned for this pair.
data: data/heat.yaml
model: models/assimilation.yaml
