# Results are compared by this name, so the file never changes. Other choices go into a file with the next version.
counts: {episodes: 20, probes: 2, window: 2, floor: 0.15}
envs:
  Arc-v0: {levels: [0, 9], views: [image, text]}
  Bongard-v0: {levels: [0, 9], views: [image, text]}
  Folding-v0: {levels: [0, 9], views: [image, text]}
  LogicMatrix-v0: {levels: [0, 9], views: [image, text]}
  LongMatrix-v0: {levels: [0, 9], views: [image, text]}
  OddOneOut-v0: {levels: [0, 4], views: [image]}
  RavenFair-v0: {levels: [0, 6], views: [image, text]}
  Zendo-v0: {levels: [0, 9], views: [image, text]}
  ZoomSearch-v0: {levels: [0, 9], views: [image]}
