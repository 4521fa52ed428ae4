version: 1

lab:
  title: Low latency, but low throughput
  conceal: on
  rules: {spares: 0, setting_changes: 1}
  draw:
    pair: {from: "node[0001-0004]", count: 2}
    case:
      - size: 512
        depth: 128
        mtu: 4096
        sizes: &any [512, 1024, 4096, 16384, 65536, 262144]
        fix: {key: size, value: 65536}
        cause: >-
          The messages were too small. A queue pair starts about 3 million a second, which at 512 bytes is 12 Gb/s.
      - size: 16384
        depth: 2
        mtu: 4096
        sizes: [1024, 4096, 16384, 32768]
        fix: {key: depth, value: 256}
        cause: >-
          The queue was too shallow. The sender posted two messages, then sat idle until they were acknowledged.
      - size: 4096
        depth: 256
        mtu: 4096
        sizes: [512, 1024, 4096]
        fix: {key: qps, value: 8}
        cause: >-
          One queue pair starts about 3 million messages a second: 98 Gb/s at 4 KiB, the largest that this program sends.
      - size: 65536
        depth: 128
        mtu: 256
        sizes: *any
        fix: {key: mtu, value: 4096}
        cause: >-
          The MTU was 256. Every packet carries 26 bytes of headers and CRCs, which left 363 of the link's 400 Gb/s.
  settings:
    size: {value: "${case.size}", from: "${case.sizes}", help: "Bytes in a message (ib_write_bw -s)"}
    depth: {value: "${case.depth}", from: [1, 2, 4, 16, 64, 128, 256], help: "Messages in flight on a queue pair (-t)"}
    qps: {value: 1, from: [1, 2, 4, 8], help: "Queue pairs (-q)"}
    mtu: {value: "${case.mtu}", from: [256, 512, 1024, 2048, 4096], help: "Payload of a packet (-m)"}
  brief: |
    A program copies data from ${pair.0} to ${pair.1} by RDMA write. A ping between them takes a few microseconds
    and the links are NDR, 400 Gb/s, yet the copy falls short. Its settings are in ${folder}/settings.yaml.

    Goal: `copy` reaches 380 Gb/s with only one setting changed, and no cable or host.
  hints:
    - |
      Rule out the fabric first: look at the link's rate, and at what a benchmark gets from it.
        railyard exec ${pair.0} -- ibstat mlx5_0
        railyard exec ${pair.1} --clock model -- ib_write_bw -n 500 --report_gbits & sleep 1
        railyard exec ${pair.0} --clock model -- ib_write_bw -n 500 --report_gbits ${pair.1}
    - |
      Now give both ends the program's settings, and then take them away one at a time.
        flags="-n 500 --report_gbits -s ${case.size} -t ${case.depth} -m ${case.mtu}"
        railyard exec ${pair.1} --clock model -- ib_write_bw $flags & sleep 1
        railyard exec ${pair.0} --clock model -- ib_write_bw $flags ${pair.1}
    - |
      The rate is the least of three limits. Work out each one:
        the wire     400 Gb/s x mtu / (mtu + 26)
        the window   qps x depth x size, for each round trip of about 6 us
        the adapter  qps x size x 3 million messages a second
  explanation: |
    ${case.cause}

    Latency is the time of one small message on an idle path, and says little about throughput. To fill a link you
    need packets that are large beside their headers, enough bytes in flight to cover the round trip (400 Gb/s x 6 us
    is 300 kB), and messages that are large enough, or on enough queue pairs, for the adapter's message rate.
  solution:
    - "sed -i 's/^${case.fix.key}:.*/${case.fix.key}: ${case.fix.value}/' ${folder}/settings.yaml"

fabric: {preset: superpod, nodes: 4}

jobs:
  - {name: ping, kind: write, from: "${pair.0}", to: "${pair.1}", size: 64}
  - name: copy
    kind: write
    from: ${pair.0}
    to: ${pair.1}
    after: ping
    count: 4000
    size: ${settings.size}
    depth: ${settings.depth}
    qps: ${settings.qps}
    mtu: ${settings.mtu}

expect:
  - copy.gbps >= 380
