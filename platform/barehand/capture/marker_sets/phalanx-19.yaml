# A marker on each of a finger's three moving bones, two at the wrist and two on the back of the hand.
diameter_mm: 4
both:
  <side>_thumb_proximal: thumb_metacarpal
  <side>_thumb_middle: thumb_proximal
  <side>_thumb_nail: thumb_nail
  <side>_index_proximal: index_proximal
  <side>_index_middle: index_middle
  <side>_index_nail: index_nail
  <side>_middle_proximal: middle_proximal
  <side>_middle_middle: middle_middle
  <side>_middle_nail: middle_nail
  <side>_ring_proximal: ring_proximal
  <side>_ring_middle: ring_middle
  <side>_ring_nail: ring_nail
  <side>_little_proximal: little_proximal
  <side>_little_middle: little_middle
  <side>_little_nail: little_nail
  <side>_wrist_radial: wrist_radial
  <side>_wrist_ulnar: wrist_ulnar
  <side>_hand_radial: hand_radial
  <side>_hand_ulnar: hand_ulnar
