# The guitarist of Xu and Wang 2024: A to E are thumb to little finger. The diameter is an estimate.
diameter_mm: 8
both:
  <side>-A1: thumb_nail
  <side>-A2: thumb_proximal
  <side>-A3: thumb_metacarpal
  <side>-B1: index_nail
  <side>-B2: index_middle
  <side>-B3: index_proximal
  <side>-C1: middle_nail
  <side>-C2: middle_middle
  <side>-C3: middle_proximal
  <side>-D1: ring_nail
  <side>-D2: ring_middle
  <side>-D3: ring_proximal
  <side>-E1: little_nail
  <side>-E2: little_middle
  <side>-E3: little_proximal
  <side>-Wan-nei: wrist_radial
  <side>-Wan-wai: wrist_ulnar
  <side>-Wan-1: hand_radial
  <side>-Wan-2: hand_ulnar
