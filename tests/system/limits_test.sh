#!/usr/bin/env bash
# The limits of docs/reference/limits.md.
# Each run has 2 GB, and a share of processor time that only a runaway would use up.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

small='fabric: {preset: superpod, nodes: 8}'
large='fabric: {preset: superpod, nodes: 4096}'
write='kind: write, from: node0001, to: node0002, size: 1'

sanitised() { grep -qa __asan_init "$RAILYARD"; }

# AddressSanitizer reserves terabytes of addresses, so there its own limit on resident memory stands in.
capped() (
    ulimit -t 30
    sanitised || ulimit -v 2000000
    ASAN_OPTIONS=${ASAN_OPTIONS:-}:hard_rss_limit_mb=2000 exec "$RAILYARD" "$@"
)

# refused TEXT: of the file on standard input.
refused() {
    expect_exit 2 capped run -
    expect_text err "$1"
}

# lines COUNT FORMAT: the format takes the line's number.
lines() { awk -v count="$1" -v format="$2\n" 'BEGIN { for (i = 1; i <= count; i++) printf format, i }'; }

test_files() {
    expect_exit 2 capped run /dev/zero
    expect_text err '/dev/zero is larger than the limit of 128 MiB'
    refused 'larger than the limit of 16 MiB' < <(echo "$small" && lines 17000 '#%1000d')
    refused 'nested deeper than the limit of 32 levels' < <(lines 100000 '[')
    refused 'with aliases expanded, this passes the limit' < <(
        printf '%s\nx-0: &a0 %0200d\n' "$small" 0
        for i in {1..25}; do echo "x-$i: &a$i [*a$((i - 1)), *a$((i - 1)), *a$((i - 1))]"; done
    )
}

test_a_lab_whose_draws_multiply() {
    {
        printf '%s\n' "$small" 'expect: [findings.faults == 0]' 'lab:' '  title: t' '  brief: b' '  explanation: e'
        printf '%s\n' '  solution: [s]' '  draw:' '    a0: [x]'
        for i in {1..40}; do echo "    a$i: [\"\${a$((i - 1))}\${a$((i - 1))}\"]"; done
    } >lab.yaml
    expect_exit 2 capped lab start ./lab.yaml --listen 127.0.0.1:0
    expect_text err 'filled in, this passes the limit of 4 MiB'
}

test_files_that_name_themselves() {
    echo 'preset: ./circle.yaml' >circle.yaml
    refused 'presets name each other in a circle' <<<'fabric: {preset: ./circle.yaml}'
    echo 'fabric: {import: self.yaml}' >self.yaml
    refused 'self.yaml: lists no switch or adapter' <self.yaml
}

test_fabrics() {
    refused '65536' <<<'fabric: {nodes: 65537}'
    refused 'too many to model' <<<'fabric: {nodes: 65536, rails: 32, radix: 254}'
    refused 'too many to model' <<<'fabric: {nodes: 2, rails: 32, radix: 254, grow_to: 65536}'
    refused 'limit of 8388608 ports' < <(lines 34000 'Switch 254 "S-%x"')
    refused 'limit of 524288 devices' < <(lines 524289 'Ca 1 "H-%x"')
    refused 'limit of 1048576 ends of cables' < <(echo 'Ca 1 "H-1"' && lines 1048577 '[1]"S-%x"[1]')
    refused 'more than 262144 switches or blocks' < <(lines 262145 'BlockName=b%d')
    refused 'more than 65536 nodes' < <(lines 2 'SwitchName=s%d Nodes=n[1-65536]' | sed '2s/=n/=m/')
}

test_scenarios() {
    refused '100001 jobs pass the limit' < <(printf '%s\njobs:\n' "$small" && lines 100001 '- {}')
    refused 'more than 1048576 names' <<<"{$small, jobs: [{kind: permutation, nodes: 'n[1-999][1-999][1-999]'}]}"
    refused 'limit of 4000000' <<<"{$large, jobs: [{kind: permutation, size: 1, qps: 1024}]}"
    refused 'limit of a day' <<<"{$small, events: [{link: node0001, flap: {period: 1s, count: 1000000}}]}"
    refused 'limit of 1000000 calls' <<<"{$small, steps: [&s {method: GET, path: /v1/vpcs, count: 600000}, *s]}"
    refused 'grows at most 1000 times' < <(printf '%s\nevents:\n' "$small" && lines 1001 '- {grow: 9}')
    expect_exit 2 capped sweep tour --seeds 400 --set "fabric.nodes=$(seq -s, 400)" --out swept
    expect_text err '100,000'
}

# A search of all names for each one of these would take minutes.
test_long_lists_of_names() {
    refused 'events pass the limit of 1000000' < <(
        printf '%s\nevents:\n' "$large" && lines 31 '- {node: "NODE[0001-4096]/[0-7]", pcie: x8}'
    )
    refused 'unknown job "none"' < <(
        printf '%s\nx-job: &job {%s}\njobs:\n' "$small" "$write"
        lines 15000 '- *job'
        lines 15000 '- {<<: *job, name: write-%d}'
        echo '- {<<: *job, after: none}'
    )
}

test_a_run_that_outgrows_memory_says_so() {
    echo "{$large, jobs: [{kind: permutation, size: 1GiB, qps: 900}]}" >greedy.yaml
    (
        sanitised || ulimit -v 300000
        export ASAN_OPTIONS=${ASAN_OPTIONS:-}:allocator_may_return_null=1:max_allocation_size_mb=32
        expect_exit 3 railyard run greedy.yaml
    )
    expect_text err 'out of memory; run fewer nodes, queue pairs or jobs at once'
}

test_a_long_run_has_progress_and_a_cap_on_memory() {
    local pid limits
    echo "{$small, engine: packet, jobs: [{$write, count: 4000000000}]}" >endless.yaml
    "$RAILYARD" run endless.yaml 2>progress &
    pid=$!
    until grep -q '^running: 0%' progress; do
        kill -0 "$pid"
        sleep 0.1
    done
    limits=$(<"/proc/$pid/limits")
    kill "$pid"
    [[ $limits =~ Max\ data\ size\ +[0-9] ]] || fail "no cap in: $limits"
}

test_waiting_on_a_pipe_is_not_silent() {
    mkfifo pipe
    timeout 60 "$RAILYARD" topology pipe >out 2>waiting &
    until grep -q 'still reading pipe' waiting; do
        kill -0 $!
        sleep 0.1
    done
    echo "$small" >pipe
    wait $!
    expect_text out '8 nodes'
}

run_tests
