# A small VLM learns to find the odd item, zoom on it, draft a box and check the draft, on one GPU.
env: OddOneOut-v0
env_settings:
  image_size: 112
  tools: [zoom, reflect]
  max_steps: 4
  prompt: Find the odd item.
  exact_prompt: true
scratch:
  image_size: 112
  patch_size: 16 # One token a cell.
  width: 128
  vision_layers: 2
  text_layers: 3
optimizer: muon
max_tokens: 48
teacher:
  tools: always
  reflect: 0.6
  box_step: 5
sft:
  max_steps: 2500
  per_device_train_batch_size: 128
  learning_rate: 3.0e-3
  weight_decay: 0.05
  lr_scheduler_type: linear
  warmup_steps: 50
  dataloader_num_workers: 4
  logging_steps: 25
  save_steps: 250
  save_total_limit: null # GRPO starts from an early checkpoint.
