version: 1

lab:
  title: "What the link layer does: credits, lanes and CRCs"
  conceal: on
  rules: {spares: 2, faulty_cables: 0, keep: [congestion_control]}
  draw:
    near: {from: "node[0001-0005]", count: 2}
    far: {from: "node[0006-0010]", count: 5}
    cable: ["${near.0}/0", "${far.0}/0", leaf001/6]
    map:
      - {lanes: [{sl: [0, 1, 2, 4, 5, 6, 7]}, {sl: 3}], sl: 3}
      - {lanes: [{sl: [0, 1, 2, 3, 4, 6, 7]}, {sl: 5}], sl: 5}
      - {lanes: [{sl: [0, 1, 2, 3, 4, 5, 7]}, {sl: 6}], sl: 6}
  settings:
    sl: {value: 0, from: [0, 1, 2, 3, 4, 5, 6, 7], help: The service level of your copy. The backup uses 0.}
  brief: |
    Two leaves are joined by one 400 Gb/s path, through a spine. Your copy from ${near.0} to ${far.0} crosses it, and so does 100 Gb/s
    of a backup that goes to another node. That should leave you 300, but you get a trickle. There are two causes, and
    both are in the link layer.

    Goal: `copy` reaches 270 Gb/s while `backup` keeps 350, and no faulty cable is in service. Congestion control must
    stay off, and you may change two cables in all. Your service level is in ${folder}/settings.yaml. A PORT is
    NODE/0 or SWITCH/N. To replace its cable:
      echo 'events: [{link: PORT, ber: 0}]' | railyard apply -
  hints:
    - |
      Every port checks the CRCs of each packet that arrives. A bad one is counted and thrown away, and it is the
      sender's transport that must resend, from that packet on. Find the port that receives bad packets:
        railyard exec node0001 -- ibqueryerrors --suppress PortXmitWait --report-port
    - |
      A port sends only while it holds credits for the buffer at the other end. Without them it waits, and drops
      nothing. With the cable replaced, run the workload again, and compare waiting with discards at your own port:
        railyard lab check
        railyard exec ${near.0} -- perfquery | grep -E 'XmitWait|XmitDiscards'
    - |
      Credits are kept for each virtual lane, so a blocked lane stops all that rides it, and nothing else. A packet
      carries a service level, and each port's table maps that to a lane:
        railyard exec ${near.0} -- smpquery -D sl2vl 0
  explanation: |
    CRC: the cable at ${cable} corrupted bits. The receiving port counted PortRcvErrors and dropped each bad packet,
    and the sender had to go back and send everything after it again.

    Credits: four nodes send the backup to ${far.1}, whose link takes a quarter from each. The backlog filled the buffers
    along the shared path, so its cables ran out of credits, and your packets waited behind the backup's.

    Lanes: each virtual lane has its own buffer and credits. Only service level ${map.sl} maps to another lane than the
    backup's; any other level changes the label and not the lane.
  solution:
    - "echo 'events: [{link: ${cable}, ber: 0}]' | railyard apply -"
    - "sed -i 's/^sl:.*/sl: ${map.sl}/' ${folder}/settings.yaml"

fabric:
  rails: 1
  nodes: 10
  nodes_per_su: 5
  radix: 6
  oversubscription: 5
  lanes: ${map.lanes}

events:
  - {link: "${cable}", ber: 1e-6}

jobs:
  - {name: copy, kind: write, from: "${near.0}", to: "${far.0}", size: 32MiB, sl: "${settings.sl}"}
  - {name: backup, kind: write, from: "${near.1},${far.2},${far.3},${far.4}", to: "${far.1}", size: 40MiB}

expect:
  - copy.gbps >= 270
  - backup.gbps >= 350
