# A small VLM learns singleton_center from pixels and random weights, on a laptop's CPU.
env: RavenFair-v0
env_settings:
  layouts: [singleton_center]
  tools: []
  max_steps: 1
  prompt: Give the missing panel.
  exact_prompt: true
scratch:
  image_size: 120
  patch_size: 40 # One token a panel.
  width: 128
  vision_layers: 1
  text_layers: 3
optimizer: muon
max_tokens: 96
sft:
  max_steps: 1000
  per_device_train_batch_size: 32
  learning_rate: 3.0e-3
  weight_decay: 0.05
  lr_scheduler_type: linear
  warmup_steps: 50
  logging_steps: 20
  save_steps: 250
  save_total_limit: null # GRPO starts from an early checkpoint.
