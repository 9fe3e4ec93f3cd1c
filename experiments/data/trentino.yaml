# Daily temperature and rain in the Alps. Runs of steps at one station are hidden.
class_path: ffbench.regimes.Outage
init_args:
  source:
    class_path: ffbench.sources.PublicNetwork
    init_args: {name: trentino}
