# The rows of a verl-agent export ask for the loop of this name.
- name: avr_gym
  _target_: avr_gym.integrations.verl.PuzzleLoop
  native_tools: true
  max_reply_tokens: 2048
