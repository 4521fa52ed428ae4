version: 1

lab:
  title: Finding the slow node with all-reduce
  conceal: on
  rules: {spares: 1}
  draw:
    nodes: {from: "node[0001-0016]", count: 3}
    rail: [0, 1, 2, 3, 4, 5, 6, 7]
    slot: [Gen4 x8, Gen3 x16, Gen5 x4]
  files:
    all-reduce: |
      # Runs an all-reduce on every GPU of the nodes that you name, and adds its table to runs.log.
      railyard exec node0001 -- railyard-allreduce --hosts "$1" -b 4G -n 1 -w 0 | tee -a "$(dirname "$0")/runs.log"
    runs.log: |
      # The tables of your runs.
    drain: |
      # The node to take out of service, on a line of its own.
  ask:
    nodes: bash ${quoted.home}/slow-node-review drain runs.log $(seq -f node%04g 16)
  brief: |
    A training job on 16 nodes of eight GPUs has become slow. Every link is Active at its full rate and counts no errors,
    so one of the nodes is at fault. To run an all-reduce on some of them:
      sh ${folder}/all-reduce 'node[0001-0004,0009]'

    Goal: `training` reaches a bus bandwidth of 300 GB/s on 15 nodes. Name the node to drain in ${folder}/drain.
    A node is drained only on evidence: your runs, which are kept in runs.log, must leave no other suspect. You may
    change one cable or host at most.
  hints:
    - |
      An all-reduce runs at the pace of its slowest member. So a slow run holds the bad node, and a fast run clears every
      node in it. Healthy nodes reach a busbw above 300 GB/s.
    - |
      Halve the suspects with each run, and four runs are enough. Start with:
        sh ${folder}/all-reduce 'node[0001-0008]'
    - |
      A run on one node uses only NVLink, and is fast even on the bad one. Pair each of the last two suspects with a node
      that you have cleared.
  explanation: |
    The slow node is ${nodes.0}. Its NIC mlx5_${rail} trained at PCIe ${slot}, a quarter of Gen5 x16, and every
    rail waits for that one. The NIC's current_link_speed and current_link_width in sysfs show it.

    The fabric's tools cannot see inside a host, but a collective feels its slowest member. Bisecting finds one node
    among N in log2(N) runs, which is ten for a thousand. Use a large size, since small ones measure latency, and at
    least two nodes, since one alone never uses its NICs. Drain the node first, and look for the cause afterwards.
  solution:
    - sh ${folder}/all-reduce ${nodes.0},${nodes.1}
    - sh ${folder}/all-reduce ${nodes.1},${nodes.2}
    - echo ${nodes.0} >${folder}/drain

gpus: on
fabric: {preset: superpod, nodes: 16}

events:
  - {node: "${nodes.0}/${rail}", pcie: "${slot}"}

jobs:
  - {name: training, kind: all_reduce, nodes: "${ask.nodes}", size: 4GiB}

expect:
  - training.busbw_gbs >= 300
