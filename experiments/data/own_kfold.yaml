# Your own station files, named by --data.source.files. Every sensor is hidden in turn.
class_path: ffbench.regimes.Holdout
init_args:
  source:
    class_path: ffbench.sources.StationFiles
  folds: 5
