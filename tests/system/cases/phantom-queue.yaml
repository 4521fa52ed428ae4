# At most 3 MiB are in flight, so no 8 MiB buffer can be full, and no request waits behind one.
fabric: {preset: superpod, nodes: 64, buffer: 8MiB}
jobs: [{name: a, kind: storage, from: "node[0033-0035]", to: node0001, read_share: 70%, size: 128KiB, depth: 8, count: 300}]
expect: [a.iops > 250000]
