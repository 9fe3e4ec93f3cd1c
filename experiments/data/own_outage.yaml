# Your own station files, named by --data.source.files. Runs of 6 to 336 steps are hidden.
class_path: ffbench.regimes.Outage
init_args:
  source:
    class_path: ffbench.sources.StationFiles
