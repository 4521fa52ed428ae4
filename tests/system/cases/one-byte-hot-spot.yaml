# The waiting comes from ECMP collisions between switches. A job that sends one byte makes no hot spot.
fabric: {preset: hopper-1-roce, nodes: 64, routing: ecmp}
jobs:
  - {name: a, kind: write, from: "node[0001-0032]", to: "node[0033-0064]", size: 1GiB}
  - {name: back, kind: write, from: "node[0033-0064]", to: "node[0034-0064,0033]", size: 1}
expect: [findings.hot_spot == 0]
