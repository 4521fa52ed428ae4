version: 1

lab:
  title: A slowdown with no hardware fault
  conceal: on
  rules: {spares: 0, culprit: "${case.culprit}"}
  draw:
    writers: {from: "node[0001-0004]", count: 3}
    # Static routes reach the Nth node of every other leaf through one uplink, and take the spines in turn:
    # ports 5 and 6 lead to the first, 7 and 8 to the second.
    slots:
      count: 3
      from:
        - {server: node0013, peers: "node[0005,0009]", uplink: 5, other: node0005}
        - {server: node0014, peers: "node[0006,0010]", uplink: 7, other: node0006}
        - {server: node0015, peers: "node[0007,0011]", uplink: 6, other: node0007}
        - {server: node0016, peers: "node[0008,0012]", uplink: 8, other: node0008}
    case:
      - from: ${writers.1},${writers.2}
        to: ${slots.0.peers}
        culprit: ["leaf001/${slots.0.uplink}"]
        cause: >-
          The hot spot was an uplink, leaf001/${slots.0.uplink}. A switch forwards by destination alone, and the routes to
          ${slots.0.server} and to ${slots.0.peers}, where your neighbours were writing, all leave by that port. Another
          server has another route. Adaptive routing would mend it too.
      - from: ${slots.0.peers}
        to: ${slots.0.server}
        # All three writers come down one cable to the server's leaf, which is as full as the last link.
        culprit: ["${slots.0.server}/0", "leaf004/${slots.0.uplink}"]
        cause: >-
          The hot spot was the last link, to ${slots.0.server}: ${slots.0.peers} were writing to that server too. No
          routing gets round a last link, and congestion control only shares it out. The load has to move.
  settings:
    server: {value: "${slots.0.server}", from: "node[0013-0016]", help: The storage server that takes the checkpoint}
  brief: |
    Your checkpoint from ${writers.0} takes three times as long as it did last week. Every link is at full width and speed, and
    no port has an error. Other tenants share the fabric, and you may not stop them.

    Goal: `checkpoint` reaches 360 Gb/s while `tenant-a` and `tenant-b` each get 300, with no cable or host changed.
    First find the link that is the hot spot from the counters, and name it as the culprit in ${folder}/settings.yaml.
    Your server is set there too. The fabric's `routing`, `congestion_control` and `lanes` change like this:
      echo 'events: [{fabric: {KEY: VALUE}}]' | railyard apply -
  hints:
    - |
      InfiniBand does not drop packets when it is congested: it makes senders wait. See who waited, and for which switch:
        railyard exec node0001 -- ibqueryerrors --report-port
    - |
      The ports that wait are the victims. The hot spot is the next link on, which is full and never waits. Trace your path:
        railyard exec ${writers.0} -- ibtracert \
          $(railyard exec ${writers.0} -- ibstat | sed -n 's/Base lid: //p') \
          $(railyard exec ${slots.0.server} -- ibstat | sed -n 's/Base lid: //p')
    - |
      Along that path, find the port that sent far more than your checkpoint (32 MB), and an idle server:
        railyard exec node0001 -- ibqueryerrors --counters --switch | grep -v 'XmitData == 0 .*RcvData == 0 ' | sed 's/.PortXmitPkts.*//'
  explanation: |
    ${case.cause}
    ${slots.1.server} had a client of its own, and ${slots.2.server} was idle.

    With no errors, read PortXmitWait. It rises on the ports that feed a bottleneck, not on the bottleneck itself, so
    follow the waiting ports downstream to the first link that is full and does not wait.
  solution:
    - "sed -i 's|^culprit:.*|culprit: ${case.culprit.0}|' ${folder}/settings.yaml"
    - "sed -i 's/^server:.*/server: ${slots.2.server}/' ${folder}/settings.yaml"

fabric: {rails: 1, nodes: 16, nodes_per_su: 4, radix: 8}

jobs:
  - {name: checkpoint, kind: write, from: "${writers.0}", to: "${settings.server}", size: 32MB}
  - {name: tenant-a, kind: write, from: "${case.from}", to: "${case.to}", size: 40MB}
  - {name: tenant-b, kind: write, from: "${slots.1.other}", to: "${slots.1.server}", size: 40MB}

expect:
  - checkpoint.gbps >= 360
  - tenant-a.gbps >= 300
  - tenant-b.gbps >= 300
