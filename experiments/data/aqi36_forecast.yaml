# Only the past is visible. --data.horizon sets how far ahead the targets lie.
class_path: ffbench.regimes.Forecast
init_args:
  source:
    class_path: ffbench.sources.AQI36
