# Twenty years of dense fields are known. The next nine are rebuilt from ten sensors, placed with that knowledge.
class_path: ffbench.regimes.PastFields
init_args:
  source:
    class_path: ffbench.sources.PacificSST
  sensors: 10
