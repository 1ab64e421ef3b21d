# The reference network on one layout, on one CPU core: avr-gym train supervised cpu-supervised --out runs/supervised
env: RavenFairDiscrete-v0
env_settings:
  layouts: [singleton_center]
  image_size: 40
auxiliary: [rule, shape, size, color]
steps: 1000
batch_size: 32
optimizer: muon
learning_rate: 6.0e-3
checkpoint_every: 250
