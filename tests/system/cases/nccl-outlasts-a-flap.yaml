# NCCL's default timeout exponent is 20, or 4.3 s a try. So a 1 s outage stalls the job for a try, and it goes on.
fabric: {preset: superpod, nodes: 4}
jobs: [{name: train, kind: training, count: 20, compute: 80ms, collectives: [{kind: all_reduce, size: 2GiB}]}]
events: [{at: 200ms, link: node0002/1, flap: {period: 2s, down: 1s, count: 1}}]
expect: [train.status == ok, train.time_us > 5s, train.time_us < 11s]
