version: 1

lab:
  title: A bad cable
  conceal: on
  rules: {spares: 2, faulty_cables: 0}
  draw:
    node: "node[0001-0008]"
    rail: [0, 1]
    leaf: "leaf[001-004]"
    uplink: [5, 6, 7, 8]
    link: ["${node}/${rail}", "${leaf}/${uplink}"]
    fault:
      - event: {link: "${link}", width: 1x}
        cause: trained at 1x, on one of its four lanes. It logs no errors, and only iblinkinfo or ibstat shows it.
      - event: {link: "${link}", width: 2x}
        cause: trained at 2x, on two of its four lanes. It logs no errors, and only iblinkinfo or ibstat shows it.
      - event: {link: "${link}", rate: EDR}
        cause: trained at EDR, a quarter of NDR. It logs no errors, and only iblinkinfo or ibstat shows it.
      - event: {link: "${link}", ber: "1e-6"}
        cause: corrupts bits. It looks healthy in iblinkinfo, but both ends count errors, and senders must resend.
  brief: |
    Eight nodes with two NDR rails each ran well until someone worked in the racks. Now their all-to-all is slow.
    Every port is Active, and nobody has changed any software.

    Goal: `exchange` reaches its usual bus bandwidth of 40 GB/s, and no faulty cable is in service. You may replace or
    unplug two cables in all, so find it first. A PORT is NODE/N, for its mlx5_N, or SWITCH/N. To replace its cable:
      echo 'events: [{link: PORT, width: 4x, rate: NDR, ber: 0}]' | railyard apply -
  hints:
    - |
      A collective runs at the pace of its slowest link, so the job cannot tell you which one that is. A marginal cable
      either trains below its width or speed, or trains fully and corrupts packets. Look for both.
    - |
      A healthy NDR link reads "4X 106.25 Gbps". List those that do not:
        railyard exec node0001 -- iblinkinfo --line | grep Active | grep -v '4X *106.25'
    - |
      List the ports with physical errors. PortXmitWait is congestion and not damage, so leave it out:
        railyard exec node0001 -- ibqueryerrors --suppress PortXmitWait --report-port
  explanation: |
    The cable at ${link} ${fault.cause}

    Active means only that a link has trained, not how well. After work on the cabling, compare every link's width and
    speed with the design, clear the counters (ibqueryerrors -k), run traffic, and read them again. A bad link is
    worse than a dead one, since the subnet manager goes on routing over it.
  solution:
    - "echo 'events: [{link: ${link}, width: 4x, rate: NDR, ber: 0}]' | railyard apply -"

fabric: {rails: 2, nodes: 8, nodes_per_su: 4, radix: 8}

events:
  - ${fault.event}

jobs:
  - {name: exchange, kind: alltoall, size: 32MiB}

expect:
  - exchange.busbw_gbs >= 40
