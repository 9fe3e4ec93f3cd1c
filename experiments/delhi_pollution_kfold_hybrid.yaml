# Small and brief, since only some twenty stations teach it about unseen ones.
data: data/delhi_pollution_kfold.yaml
model:
  class_path: ffbench.models.Hybrid
  init_args:
    window: 8
    margin: 24
    width: 32
    heads: 2
    layers: 1
    dropout: 0.0
    budget: {steps: 400, batch_size: 8, rounds: 1}
