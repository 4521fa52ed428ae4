# Packets are spread over every uplink, so a delay on any one is felt. The bounds are 20% round the packet engine's 1,600 us.
fabric: {preset: superpod, nodes: 16, nodes_per_su: 8, routing: adaptive}
jobs: [{name: a, kind: all_reduce, size: 64MiB}]
events: [{link: leaf001/10, delay: 50us}]
expect: [a.time_us > 1280, a.time_us < 1920]
