# One small VLM learns the lowest level of five families from pixels and random weights, on one core of a CPU.
mixture:
  - env: ZoomSearch-v0
    weight: 2
    settings: {tools: [zoom], prompt: Find the tile.}
  - env: Folding-v0
    settings: {prompt: Unfold the sheet., max_steps: 1}
  - env: LogicMatrix-v0
    settings: {prompt: Combine the panels., max_steps: 1}
  - env: LongMatrix-v0
    weight: 0.5
    settings: {prompt: Give the missing values., max_steps: 1}
  - env: RavenFair-v0
    weight: 2
    settings: {prompt: Give the missing panel., max_steps: 1}
env_settings:
  difficulty: 0
  tools: []
  exact_prompt: true
scratch:
  image_size: 112
  patch_size: 12 # One token a tile of ZoomSearch, and nine a panel of the matrices.
  width: 128
  vision_layers: 1
  text_layers: 3
  tokenizer_traces: 4000
  tokenizer_settings: {difficulty: [0, 2]}
optimizer: muon
max_tokens: 384
sft:
  max_steps: 4500
  per_device_train_batch_size: 39
  bf16: auto
  learning_rate: 2.0e-3
  weight_decay: 0.05
  lr_scheduler_type: warmup_stable_decay
  lr_scheduler_kwargs: {num_decay_steps: 1800, decay_type: linear}
  warmup_steps: 50
  logging_steps: 50
  save_steps: 500
