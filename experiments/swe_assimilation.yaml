# The model chooses its own priors from the training readings, so nothing is tuned for this pair.
data: data/swe.yaml
model: models/assimilation.yaml
