# Your own NetCDF file, named by --data.source.file. Its later fields are rebuilt from ten placed sensors.
class_path: ffbench.regimes.PastFields
init_args:
  source:
    class_path: ffbench.sources.GridFile
  sensors: 10
