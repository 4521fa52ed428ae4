# Thirty tiny jobs that start ten seconds later cannot move job0. The bounds are 20% round the packet engine's 1,387 us.
seed: 19
fabric: {preset: superpod, nodes: 32, rails: 1, nodes_per_su: 8, oversubscription: 1, routing: adaptive, congestion_control: off, link_layer: roce}
x-late: &late {kind: write, from: node0001, to: node0002, size: 1KiB, start: 10s}
jobs:
  - {name: job0, kind: permutation, size: 32MiB, start: 100us, nodes: "node[0001,0003,0004,0007,0009,0010,0011,0014,0019,0020,0026,0028,0029,0030,0031,0032]", sl: 0}
  - {name: job1, kind: all_gather, size: 64MiB, start: 400us, nodes: "node[0001,0004,0005,0006,0010,0013,0014,0015,0017,0019,0024,0025,0026,0029,0030,0031]", sl: 0}
  - {name: job2, kind: sendrecv, size: 8MiB, start: 0us, nodes: "node[0004,0005,0013,0016,0018,0021,0023,0031]", sl: 1}
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
  - *late
expect: [job0.time_us > 1110, job0.time_us < 1665]
