# Later packets reveal a 1 us gap, so no timeout is needed: 64 MiB take 1,342 us at 400 Gb/s, and little is sent again.
fabric: {preset: superpod, nodes: 2}
jobs: [{name: a, kind: write, from: node0001, to: node0002, size: 64MiB}]
events: [{at: 100us, link: node0002/0, state: down}, {at: 101us, link: node0002/0, state: up}]
expect: [a.time_us < 1630]
