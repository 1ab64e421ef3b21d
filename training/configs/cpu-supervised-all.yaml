# The reference network on all seven layouts, on one CPU core:
#   avr-gym train supervised cpu-supervised-all --out runs/supervised-all
env: RavenFairDiscrete-v0
env_settings:
  image_size: 40
network_args:
  channels: [32, 48]
  panel_width: 192
auxiliary: [rule, position, number, shape, size, color]
steps: 3000
batch_size: 32
optimizer: muon
learning_rate: 5.0e-3
checkpoint_every: 500
