# Your own station files, named by --data.source.files. Whole sensors are hidden.
class_path: ffbench.regimes.Holdout
init_args:
  source:
    class_path: ffbench.sources.StationFiles
