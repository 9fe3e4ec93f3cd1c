# Scattered readings are hidden; both they and the whole field are scored.
class_path: ffbench.regimes.FullField
init_args:
  source:
    class_path: ffbench.sources.Heat
