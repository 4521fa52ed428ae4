# The first job cannot reach its receiver, so the second fails unrun, live and in a replay.
jobs:
  - {name: a, kind: write, from: node0001, to: node0002, size: 1MiB}
  - {name: b, kind: write, from: node0003, to: node0004, size: 1MiB, after: a}
events:
  - {link: node0002/0, state: down}
