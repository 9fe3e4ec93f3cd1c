# A week of road speeds in Los Angeles. Runs of steps at one station are hidden.
class_path: ffbench.regimes.Outage
init_args:
  source:
    class_path: ffbench.sources.PublicNetwork
    init_args: {name: metr_la_week}
