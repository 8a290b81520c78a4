# `auto` takes the preset's value. Replace it with your own.
preset: auto  # demo, standard or smoke; auto is standard with takes in data/raw, and demo without
seed: 0

studio:  # the simulated piano takes, which takes in data/raw replace
  midi:  # a folder of MIDI files to play; empty for generated scales, arpeggios and chords
  train_subjects: auto
  val_subjects: auto
  test_subjects: auto
  takes_per_subject: auto
  take_seconds: auto
  video_fps: 15
  video_width: auto
  marker_set: paper-23  # or phalanx-19

stills:  # the studio's bare hands, in any pose and view
  hands: auto
  scenes: auto  # whole images, for the locator
  crop_px: auto
  scene_px: auto

ingest:
  leave_out: []  # takes to ignore, by name
  most_fps: auto  # faster video is thinned to this
  crop_px: auto  # side of a stored hand crop
  scene_px: auto  # long side of a stored whole frame, for the locator
  scenes_per_second: auto

checks:  # limits on each take
  hand_length_mm: [100, 260]  # along the bones, from the wrist to the middle fingertip
  most_stretched_share: 0.1  # of frames with a bone far from its usual length
  most_speed_m_s: 8  # of the fastest joint, in all but 1% of frames
  most_outside_share: 0.25  # of joints outside the crop or the picture
  most_missing_share: 0.2  # of joints in the hands that are seen
  least_labelled_share: 0.3  # of frames with a labelled hand

training:
  pretrained: true  # start from ImageNet weights, downloaded once from huggingface.co
  device: auto  # cpu or gpu; auto takes GPUs if there are any
  workers: 1  # data-parallel workers, which share each batch
  mixed_precision: true  # bfloat16, where the hardware has it

# `sources` are mixing weights: a batch draws from each in that ratio. A source of under 2,000 rows
# has its weight cut in proportion.
mrnet:
  sources: {renders: 1, imported: 1}
  steps: auto
  batch_size: auto  # hands, which give eight patches each
  learning_rate: 0.006
  weight_decay: 0.01
  width: 24

removal:
  method: guided  # or a baseline: opencv, or raw to leave the markers on

locator:
  sources: {takes: 1, renders: 2, imported: 0.5}
  steps: auto
  batch_size: auto
  learning_rate: auto
  weight_decay: 0.01
  backbone: resnet18.a1_in1k  # a timm model
  deepest_stride: 16  # the backbone is cut off below this
  input_px: auto  # long side of the image that it sees
  window_px: auto  # side of the part that it trains on
  width: auto

piasim:
  sources: {takes: 1}
  steps: auto
  batch_size: auto
  learning_rate: 0.01
  weight_decay: 0.01
  width: 64
  keystrokes: best  # sensor, midi or pose; best is the first of these that a take has

pianet:
  sources: {takes: 1, renders: auto, imported: 0.25}
  steps: auto
  batch_size: auto
  learning_rate: auto
  weight_decay: 0.05
  backbone: resnet18.a1_in1k
  deepest_stride: auto
  input_px: auto
  width: auto
  stride: 8  # pixels per heat-map cell
  depth_cells: 16
  sigma_cells: 0.7
  heatmap_loss: cross_entropy  # or the paper's l2
  joint_weight: 1  # λ1
  heatmap_weight: 1  # λ2
  keystroke_weight: 0.1  # λ3; 0 trains without PiaSim
  bone_weight: 4  # of the bones' vectors, for better angles; the paper has none
  turn_deg: auto
  mirror: true

five_lenet:
  sources: {takes: 0.25, renders: 1, imported: 0.4}
  steps: auto
  batch_size: auto
  learning_rate: auto
  weight_decay: 0.01
  backbone: resnet18.a1_in1k
  deepest_stride: auto
  input_px: auto
  features: auto
  stage_width: auto
  stage_depth: auto
  kernel: 3
  head_width: auto
  groups: [T, I, M, R, P]  # fingers that share a layer, such as [TI, M, RP]
  palm: M  # the fingers whose layers also hold the palm
  sigma_cells: 0.7
  heatmap_loss: cross_entropy  # or the paper's l2
  mask_weight: 0.05  # λ
  finger_weight: 1  # of the 3D finger constraints
  turn_deg: 180
  mirror: true

promotion:
  confidence: 0.95  # that the challenger is better, by a paired bootstrap
  most_group_worsening: 0.2  # of any subject's or side's error
