# The reference network on all seven layouts, sized for one H100 with 16 CPU cores. It has not been run on a GPU.
#   avr-gym train supervised gpu-supervised --out runs/supervised
env: RavenFairDiscrete-v0
env_settings:
  image_size: 80
network_args:
  channels: [64, 128, 128]
  depth: 2
  panel_width: 512
  code: 32
  width: 256
auxiliary: [rule, position, number, shape, size, color]
steps: 10000
batch_size: 256
optimizer: muon
learning_rate: 3.0e-3
warmup_steps: 200
checkpoint_every: 1000
val_puzzles: 2000
workers: 15
