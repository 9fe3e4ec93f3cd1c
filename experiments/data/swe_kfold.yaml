# Every sensor is hidden in turn.
class_path: ffbench.regimes.Holdout
init_args:
  source:
    class_path: ffbench.sources.ShallowWater
  folds: 5
