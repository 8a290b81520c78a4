# PianoHand2.5M's set: a marker on each joint and nail, and a triangle at the wrist.
diameter_mm: 4
both:
  <side>_thumb_1: thumb_cmc
  <side>_thumb_2: thumb_mcp
  <side>_thumb_3: thumb_ip
  <side>_thumb_4: thumb_nail
  <side>_index_1: index_mcp
  <side>_index_2: index_pip
  <side>_index_3: index_dip
  <side>_index_4: index_nail
  <side>_middle_1: middle_mcp
  <side>_middle_2: middle_pip
  <side>_middle_3: middle_dip
  <side>_middle_4: middle_nail
  <side>_ring_1: ring_mcp
  <side>_ring_2: ring_pip
  <side>_ring_3: ring_dip
  <side>_ring_4: ring_nail
  <side>_little_1: little_mcp
  <side>_little_2: little_pip
  <side>_little_3: little_dip
  <side>_little_4: little_nail
  <side>_wrist_radial: wrist_radial
  <side>_wrist_ulnar: wrist_ulnar
  <side>_wrist_back: wrist_back
