# Published designs write 7:1 and 1:7 for the same thing: a seventh of the uplinks.
fabric: {preset: superpod, nodes: 64, oversubscription: "1:7"}
jobs: [{name: a, kind: alltoall, size: 1GiB}]
expect: [a.busbw_gbs < 16]
