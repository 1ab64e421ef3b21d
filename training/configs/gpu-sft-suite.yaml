# One small VLM learns levels 0 to 2 of all nine families from pixels and random weights, on one GPU with 16 cores.
# It has not run on a GPU. Its steps are sized for 10 minutes of an H100, from the tokens a second of gpu-sft.
mixture:
  - env: Arc-v0
    settings: {prompt: Give the test output.}
  - env: Bongard-v0
    settings: {prompt: Label the queries.}
  - env: Folding-v0
    settings: {prompt: Unfold the sheet.}
  - env: LogicMatrix-v0
    settings: {prompt: Combine the panels.}
  - env: LongMatrix-v0
    settings: {prompt: Give the missing values.}
  - env: OddOneOut-v0
    weight: 2
    settings: {tools: [zoom], prompt: Find the odd item.}
    teacher: {tools: always, box_step: 5}
  - env: RavenFair-v0
    weight: 3
    settings: {prompt: Give the missing panel.}
  - env: Zendo-v0
    weight: 0.25 # Its traces have about eight pictures each.
    settings: {tools: [test], prompt: Find the rule.}
  - env: ZoomSearch-v0
    settings: {tools: [zoom], prompt: Find the tile.}
env_settings:
  difficulty: [0, 2]
  tools: []
  exact_prompt: true
scratch:
  image_size: 336
  patch_size: 18 # Four tokens a tile of ZoomSearch, and 36 a panel of the matrices.
  width: 256
  vision_layers: 2
  text_layers: 6
  tokenizer_traces: 4000
optimizer: muon
compile: true
max_tokens: 512
sft:
  max_steps: 5000
  per_device_train_batch_size: 128
  learning_rate: 2.0e-3
  weight_decay: 0.05
  lr_scheduler_type: warmup_stable_decay
  lr_scheduler_kwargs: {num_decay_steps: 2000, decay_type: linear}
  warmup_steps: 100
  dataloader_num_workers: 14
  logging_steps: 50
  save_steps: 1000
