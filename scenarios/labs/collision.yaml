version: 1

lab:
  title: Storage and training collide
  conceal: on
  rules: {spares: 0, fabric_changes: 1, culprit: "${case.culprit}"}
  draw:
    # Static routes send both the third trainer's and the server's traffic up the same cable of leaf001.
    place:
      - {trainers: "node[0001,0002,0005,0006]", first: node0001, uplink: 5,
         writer: node0003, server: node0009, crowd: "node[0003,0010-0016]"}
      - {trainers: "node[0002,0003,0006,0007]", first: node0002, uplink: 7,
         writer: node0004, server: node0014, crowd: "node[0004,0009-0013,0015,0016]"}
      - {trainers: "node[0003,0004,0007,0008]", first: node0003, uplink: 6,
         writer: node0001, server: node0011, crowd: "node[0001,0009,0010,0012-0016]"}
    case:
      - clients: ${place.trainers}
        servers: "node[0009-0012]"
        read_share: 100%
        floor_gbps: 300
        sl: 1
        culprit: ${place.trainers}
        port: ${place.first}/0
        change: "lanes: [{sl: 0, weight: 8}, {sl: 1, weight: 1}]"
        cause: >-
          The trainers read their data through the NICs that their all-reduce fills. No other path exists and no queue
          is spreading, so neither routing nor congestion control helps: the link has to be divided. That is QoS.
          Storage gets a service level of its own, that level a lane of its own, and the lane a small weight.
      - clients: ${place.writer}
        servers: ${place.server}
        read_share: 0%
        floor_gbps: 340
        sl: 0
        culprit: leaf001/${place.uplink}
        port: leaf001/${place.uplink}
        change: "routing: adaptive"
        cause: >-
          Static routes put ${place.writer}'s writes to ${place.server} and the all-reduce on one uplink of leaf001,
          while three others idled. QoS could only choose the loser. Adaptive routing uses the idle cables.
      - clients: ${place.crowd}
        servers: ${place.server}
        read_share: 0%
        floor_gbps: 340
        sl: 0
        culprit: ${place.server}
        port: ${place.server}/0
        change: "congestion_control: on"
        cause: >-
          Eight clients wrote to ${place.server} at once. Its backlog used up the credits of the links behind it, and
          stalled the all-reduce on a cable that had room. Adaptive routing only spreads that backlog. Congestion
          control slows the writers at their source; a lane of their own would also contain them.
  settings:
    storage_sl: {value: 0, from: [0, 1, 2, 3], help: The service level of storage traffic. Training uses 0.}
  brief: |
    The nodes ${place.trainers} train a model. Alone, their all-reduce has a bus bandwidth of 48 GB/s, but it slows whenever
    storage is busy. The hardware is sound. The fabric has static routes, one lane and no congestion control.

    Goal: `train` reaches 40 GB/s while `storage` keeps ${case.floor_gbps} Gb/s, with no cable or host changed.
    Find a link that is asked for more than it can carry and so slows the training, and name it as the culprit in
    ${folder}/settings.yaml, where storage's service level is too. Then choose the remedy that fits: only one of the
    fabric's three settings may end up changed. They change by commands like these, and change back with `static`,
    `off` and `lanes: 1`:
      echo 'events: [{fabric: {routing: adaptive}}]' | railyard apply -
      echo 'events: [{fabric: {congestion_control: on}}]' | railyard apply -
      echo 'events: [{fabric: {lanes: [{sl: 0, weight: 1}, {sl: 1, weight: 1}]}}]' | railyard apply -
  hints:
    - |
      A port counts PortXmitWait while it has data but no credits, so the ports that wait lead towards the bottleneck.
        railyard exec node0001 -- ibqueryerrors --report-port
    - |
      See which NICs carried the load, and whether the four uplinks of leaf001, ports 5 to 8, shared it:
        railyard exec node0001 -- ibqueryerrors --counters --ca | sed 's/.PortXmitPkts.*//'
        railyard exec node0001 -- ibqueryerrors --counters --switch | grep -A8 leaf001 | sed 's/.PortXmitPkts.*//'
    - |
      Match what you saw to a remedy:
        both fill one NIC's link                   divide it, with lanes and weights
        they share an uplink while others idle     route adaptively
        many send to one, and bystanders wait too  turn on congestion control
  explanation: |
    ${case.cause}

    The three remedies do different things. QoS divides a link that is really full, adaptive routing finds links that
    are not, and congestion control stops a backlog from spreading.
  solution:
    - "sed -i 's|^culprit:.*|culprit: ${case.port}|' ${folder}/settings.yaml"
    - "sed -i 's/^storage_sl:.*/storage_sl: ${case.sl}/' ${folder}/settings.yaml"
    - "echo 'events: [{fabric: {${case.change}}}]' | railyard apply -"

fabric: {rails: 1, nodes: 16, nodes_per_su: 4, radix: 8, lanes: 1}

jobs:
  - {name: train, kind: all_reduce, nodes: "${place.trainers}", size: 64MiB, algorithm: ring, start: 200us}
  - name: storage
    kind: storage
    from: ${case.clients}
    to: ${case.servers}
    read_share: ${case.read_share}
    size: 1MiB
    depth: 16
    duration: 3ms
    sl: ${settings.storage_sl}

expect:
  - train.busbw_gbs >= 40
  - storage.gbps >= ${case.floor_gbps}
