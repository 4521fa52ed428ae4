# Only two spines reach both leaves, so at most 2 x 400 Gb/s pass.
fabric: {rails: 1, radix: 8, nodes: 32, routing: adaptive}
jobs: [{name: w, kind: write, from: "node[0001-0004]", to: "node[0005-0008]", size: 64MiB, start: 5s}]
events: [{link: leaf001/5, state: down}, {link: leaf002/6, state: down}]
expect: [w.gbps <= 800, w.gbps > 720]
