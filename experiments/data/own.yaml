# Your own station files, named by --data.source.files. Scattered readings are hidden.
class_path: ffbench.regimes.SensorSpace
init_args:
  source:
    class_path: ffbench.sources.StationFiles
