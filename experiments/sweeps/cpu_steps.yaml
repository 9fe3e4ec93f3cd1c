# Steps that take 200 seconds on one thread of an AMD EPYC. Written by benchmarks/calibrate.py.
heat:
  hybrid: 2400
  fieldformer: 3100
  fourier_mlp: 21000
  siren: 19000
  svgp: 4700
  recfno: 15000
  imputeformer: 7400
  senseiver: 13000
  fieldformer_gamma: 3100
  fieldformer_mlp: 11000
  fieldformer_pinn: 440
  fourier_mlp_pinn: 4900
  siren_pinn: 5700
swe:
  hybrid: 2500
  fieldformer: 3900
  fourier_mlp: 8900
  siren: 7000
  svgp: 2600
  recfno: 14000
  imputeformer: 8600
  senseiver: 13000
  fieldformer_gamma: 3900
  fieldformer_mlp: 10000
  fieldformer_pinn: 1200
  fourier_mlp_pinn: 3200
  siren_pinn: 2900
pollution_sim:
  hybrid: 1700
  fieldformer: 3900
  fourier_mlp: 20000
  siren: 18000
  svgp: 4800
  recfno: 14000
  imputeformer: 5300
  senseiver: 11000
  fieldformer_gamma: 3900
  fieldformer_mlp: 10000
  fieldformer_pinn: 680
  fourier_mlp_pinn: 4600
  siren_pinn: 5300
delhi_pollution:
  hybrid: 1500
  fieldformer: 3300
  fourier_mlp: 11000
  siren: 7000
  svgp: 1300
  recfno: 12000
  imputeformer: 4800
  senseiver: 11000
  fieldformer_gamma: 3300
delhi_pollution_holdout:
  hybrid: 1500
  fieldformer: 13000
  fourier_mlp: 10000
  siren: 6900
  svgp: 1300
  recfno: 12000
  imputeformer: 5700
  senseiver: 11000
  fieldformer_gamma: 12000
beijing_weather:
  hybrid: 4000
  fieldformer: 4200
  fourier_mlp: 10000
  siren: 6800
  svgp: 680
  recfno: 12000
  imputeformer: 11000
  senseiver: 16000
  fieldformer_gamma: 4300
beijing_weather_holdout:
  hybrid: 4300
  fieldformer: 28000
  fourier_mlp: 9900
  siren: 6800
  svgp: 690
  recfno: 12000
  imputeformer: 13000
  senseiver: 15000
  fieldformer_gamma: 27000
aqi36:
  hybrid: 1400
  fieldformer: 3200
delhi_pollution_outage:
  hybrid: 1400
  fieldformer: 3200
delhi_pollution_forecast:
  hybrid: 1600
  fieldformer: 3300
