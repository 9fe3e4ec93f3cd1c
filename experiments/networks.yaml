# Gap filling on every real network. After `ffbench download all`, run `ffbench sweep networks` and `ffbench tables`.
# The table ranking_outage_networks then ranks the models, beside the controls that every run scores.
matrix:
  - data:
      [aqi36, beijing_weather_outage, delhi_pollution_outage, camp_fire, catalonia, cookfarm, croatia, danube,
       de_rb_2005, hope_solar, irish_wind, metr_la_week, swiss_groundwater, trentino]
    models: [var, boosted, blend]

budgets:
  networks:
    seeds: [123]
