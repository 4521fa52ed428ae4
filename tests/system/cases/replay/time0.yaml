# On a new testbed routes avoid a fault at time 0 from the start, so the job is unreachable, live and in a replay.
jobs:
  - {name: a, kind: write, from: node0001, to: node0033, size: 1MiB}
events:
  - {switch: leaf009, state: down}
