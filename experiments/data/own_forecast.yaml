# Your own station files, named by --data.source.files. Only the past is visible.
class_path: ffbench.regimes.Forecast
init_args:
  source:
    class_path: ffbench.sources.StationFiles
