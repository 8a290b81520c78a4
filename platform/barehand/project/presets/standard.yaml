# The best model for the money: hours on two cores.
studio:
  train_subjects: 60
  val_subjects: 6
  test_subjects: 8
  takes_per_subject: 4
  take_seconds: 5
  video_width: 1280
stills: {hands: 40000, scenes: 10000, crop_px: 192, scene_px: 320}
ingest: {most_fps: 30, crop_px: 192, scene_px: 320, scenes_per_second: 2}
mrnet: {steps: 20000, batch_size: 16}
locator: {steps: 6000, batch_size: 32, learning_rate: 0.0015, input_px: 256, window_px: 128, width: 64}
piasim: {steps: 4000, batch_size: 128}
pianet:
  sources: {renders: 0.25}
  steps: 20000
  batch_size: 32
  learning_rate: 0.0015
  deepest_stride: 32
  input_px: 128
  width: 96
  turn_deg: 45
five_lenet:
  steps: 12000
  batch_size: 32
  learning_rate: 0.0015
  deepest_stride: 32
  input_px: 128
  features: 73
  stage_width: 48
  stage_depth: 1
  head_width: 256
