# Each of the four spines has one 1x cable on the way, so at most 4 x 100 Gb/s pass.
fabric: {rails: 1, radix: 8, nodes: 32, routing: adaptive}
jobs: [{name: w, kind: write, from: "node[0001-0004]", to: "node[0005-0008]", size: 64MiB}]
events:
  - {link: leaf001/5, width: 1x}
  - {link: leaf001/6, width: 1x}
  - {link: leaf002/7, width: 1x}
  - {link: leaf002/8, width: 1x}
expect: [w.gbps <= 400, w.gbps > 360]
