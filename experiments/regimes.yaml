# `--data <dataset>_<regime>` puts the source of data/<dataset>.yaml under one of these.

# Scattered readings are hidden.
sensor_space:
  class_path: ffbench.regimes.SensorSpace

# The same, and the whole field is scored too.
full_field:
  class_path: ffbench.regimes.FullField

# The whole field is scored, and a fifth of the sensors are left out of training to validate.
field_holdout:
  class_path: ffbench.regimes.FieldHoldout

# Runs of steps at one sensor are hidden.
outage:
  class_path: ffbench.regimes.Outage

# Only the past is visible. --data.horizon sets how far ahead the targets lie.
forecast:
  class_path: ffbench.regimes.Forecast

# Whole sensors are hidden.
holdout:
  class_path: ffbench.regimes.Holdout

# Every sensor is hidden in turn, in five folds.
kfold:
  class_path: ffbench.regimes.Holdout
  init_args: {folds: 5}

# The same, in the folds that were published with the dataset.
published_folds:
  class_path: ffbench.regimes.Holdout
  init_args: {folds: published}

# The same, one sensor at a time.
leave_one_out:
  class_path: ffbench.regimes.Holdout
  init_args: {folds: each}

# The record's own gaps are copied to other times, as `ffbench impute` does to measure its error.
copied_gaps:
  class_path: ffbench.regimes.CopiedGaps

# Past dense fields are known, and later ones are rebuilt from the sensors.
past_fields:
  class_path: ffbench.regimes.PastFields
