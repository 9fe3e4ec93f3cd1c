# The standard protocol: the published gaps of four test months.
class_path: ffbench.regimes.Outage
init_args:
  source:
    class_path: ffbench.sources.AQI36
