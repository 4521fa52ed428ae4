# Adaptive routing steers round one lost uplink, so the job takes about its healthy 900 us and waits for no timeout.
fabric: {preset: superpod, nodes: 16, nodes_per_su: 8, routing: adaptive}
jobs: [{name: a, kind: all_reduce, size: 64MiB}]
events: [{at: 100us, link: leaf001/10, state: down}]
expect: [a.time_us < 1100]
