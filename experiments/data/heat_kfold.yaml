# Every sensor is hidden in turn.
class_path: ffbench.regimes.Holdout
init_args:
  source:
    class_path: ffbench.sources.Heat
  folds: 5
