# A small VLM learns all seven layouts from pixels and random weights, on one GPU with 16 cores.
env: RavenFair-v0
env_settings:
  tools: []
  max_steps: 1
  prompt: Give the missing panel.
  exact_prompt: true
scratch:
  image_size: 432
  patch_size: 24 # Six patches a panel's side, so that they line up with the slots of both grids.
  width: 256
  vision_layers: 2
  text_layers: 6
optimizer: muon
compile: true
max_tokens: 256
sft:
  max_steps: 4500
  per_device_train_batch_size: 256
  learning_rate: 2.0e-3
  weight_decay: 0.05
  lr_scheduler_type: linear
  warmup_steps: 100
  dataloader_num_workers: 10
  logging_steps: 25
  save_steps: 500
