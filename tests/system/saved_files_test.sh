#!/usr/bin/env bash
# Every kind of file that users give, in each form that saving, typing or pasting leaves it in.
# shellcheck source=tests/system/harness.sh
source "$(dirname "$0")/harness.sh"

export LC_ALL=C.UTF-8
mkdir clean

cat >clean/scenario.yaml <<'YAML'
fabric:
  preset: superpod
  nodes: 2
  link: 400Gb/s
jobs:
  - {name: a, kind: all_reduce, nodes: "node[0001-0002]", size: 1GiB}
expect:
  - a.status == ok
YAML
jq -n '{fabric: {preset: "superpod", nodes: 2}, jobs: [{kind: "all_reduce", size: 1048576}]}' >clean/scenario.json
printf 'rails: 2\nradix: 8\nnodes: 8\n' >clean/preset.yaml
railyard topology fat-tree --set fabric.radix=4 --format ibnetdiscover >clean/standard.dump
railyard topology nebius --set fabric.nodes=40 --format slurm >clean/topology.conf
cat >clean/ports.dump <<'END'
SW     1  2 0x0002c90300000010 4x EDR - CA     3  1 0x0002c90300000031 ( 'leaf' - 'b mlx5_0' )
SW     1  1 0x0002c90300000010 4x EDR - CA     2  1 0x0002c90300000021 ( 'leaf' - 'a mlx5_0' )
CA     3  1 0x0002c90300000031 4x EDR - SW     1  2 0x0002c90300000010 ( 'b mlx5_0' - 'leaf' )
CA     2  1 0x0002c90300000021 4x EDR - SW     1  1 0x0002c90300000010 ( 'a mlx5_0' - 'leaf' )
END
cat >clean/cluster.yaml <<'YAML'
status:
  instances: [computeinstance-a, computeinstance-b]
  infiniband_topology_path:
    instances:
      - instance_id: computeinstance-a
        path: [f, p, s]
      - instance_id: computeinstance-b
        path: [f, p, t]
YAML

# Each form is a filter.
form_notepad() { printf '\xef\xbb\xbf' && sed 's/$/  \r/'; }
form_powershell() { printf '\xff\xfe' && sed 's/$/\r/' | iconv -t UTF-16LE; }
form_no_last_newline() { printf '%s' "$(expand)"; }
form_web_page() { sed 's/ /\xc2\xa0/g; 1s/^/\xe2\x80\x8b/'; }
form_chat() { printf '\n%s' '```yaml' "$(cat)" '```' ''; }
form_terminal() {
    printf '\e]0;admin@head\a\e[01;32madmin@head\e[00m:~$ cat file\r\r\n'
    sed 's/[a-z]\+/\x1b[1;34m&\x1b(B\x1b[m/; s/$/\r\r/'
    printf '(venv) [root@head ~]# \n$ exit\nPS C:\\Users\\me> '
}
form_all_at_once() { form_chat | form_terminal | form_web_page | form_powershell; }

# alike FILE COMMAND...: the command reads ./FILE, or the same from standard input.
alike() {
    local form file=$1
    shift
    cp "clean/$file" "$file"
    "$@" <"$file" >wanted
    for form in $(compgen -A function form_); do
        "$form" <"clean/$file" >"$file"
        expect_exit 0 "$@" <"$file"
        cmp -s out wanted || fail "$file reads differently as $form: $(diff wanted out)"
    done
}

# refused TEXT CONTENT
refused() {
    expect_exit 2 railyard topology - <<<"$2"
    expect_text err "$1"
}

test_every_reader_takes_every_form() {
    alike scenario.yaml railyard run scenario.yaml --format json
    alike scenario.json railyard run - --format json
    alike preset.yaml railyard topology superpod --set fabric.preset=./preset.yaml --format json
    alike standard.dump railyard topology standard.dump --format ibnetdiscover
    alike ports.dump railyard topology - --format ibnetdiscover
    alike topology.conf railyard topology topology.conf --format json
    alike cluster.yaml railyard topology cluster.yaml --format json
}

test_names_and_units_may_be_typed_freely() {
    local change
    railyard run clean/scenario.yaml --format json >wanted
    for change in 's/1GiB/1 GiB/; s/400Gb.s/400Gbps/; s/all_reduce/AllReduce/; s/superpod/SuperPOD/' \
        's/1GiB/1G/; s/400Gb.s/ndr/; s/all_reduce/ALL-REDUCE/; s/node\[/NODE[/' \
        's/{name: a, kind: all_reduce,/{<<: *job, name: a,/; 1i x-job: &job {kind: all_reduce}'; do
        sed "$change" clean/scenario.yaml | railyard run - --format json | cmp - wanted
    done
}

test_json_may_escape_an_emoji() {
    jq -a '.description = "\\ud83d 🚂"' clean/scenario.json >escaped.json
    expect_exit 0 railyard run escaped.json --format json
    expect_json out '.description == "\\ud83d 🚂"'
}

test_what_looks_like_a_prompt_inside_a_text_stays() {
    cat clean/scenario.yaml - >noted.yaml <<'YAML'
description: |
  ```
  $ railyard run noted.yaml
  ```
YAML
    expect_exit 0 railyard run noted.yaml --format json
    expect_json out '.description | split("\n") | length == 4 and .[1] == "$ railyard run noted.yaml"'
}

test_a_dump_may_hold_errors_and_curly_quotes() {
    local file
    for file in standard.dump ports.dump; do
        railyard topology - --format json <"clean/$file" >wanted
        {
            echo 'ibwarn: [4021] mad_rpc: _do_madrpc failed; dport (DR path slid 0; dlid 0; 0,1,7)'
            sed -E 's/"([^"]*)"/“\1”/g; s/\x27([^\x27]*)\x27/\xe2\x80\x98\1\xe2\x80\x99/g' "clean/$file"
            echo '[1]+  Done                    ibnetdiscover'
        } | railyard topology - --format json | cmp - wanted
    done
}

test_what_is_ambiguous_is_refused_with_its_cause() {
    refused ':1:15: an editor or a chat made these quotes curly' 'jobs: [{name: “a”}]'
    refused 'curly' 'jobs: [{nodes: “node[1-2]”}]'
    refused ':1: an editor or a chat made these quotes curly' 'SwitchName=s Nodes=“a,b”'
    refused ':2:1: bad YAML' $'fabric:\n\tnodes: 2'
    expect_text err 'indent with spaces, not tabs'
    refused 'a comment starts with #' $'{\n  // the site\n  "fabric": {"nodes": 2}\n}'
    refused 'keep only what is between the ``` lines' $'Try this:\n```\nfabric: {nodes: 2}\n```'
    refused ':4:1: unknown key "fabrik"' $'$ cat a.yaml\n```\n\nfabrik: 1\n```'
    iconv -t UTF-16LE clean/scenario.yaml >unmarked.yaml
    expect_exit 2 railyard run unmarked.yaml
    expect_text err 'UTF-16 with no byte-order mark, save it as UTF-8'
    form_powershell <clean/standard.dump | head -c -1 >halved.dump
    expect_exit 2 railyard topology halved.dump
    expect_text err 'halved.dump is UTF-16 that is cut off'
}

test_a_file_of_another_kind_is_named() {
    local command
    printf "CA 'mlx5_0'\n\tCA type: MT4129\n" >ports.txt
    for command in run plan topology; do
        expect_exit 2 railyard "$command" ports.txt
        expect_text err 'ports.txt is the output of ibstat, which Railyard does not read'
    done
    tar cf site.tar clean
    expect_exit 2 railyard topology site.tar
    expect_text err 'but a tar archive'
    gzip site.tar
    expect_exit 2 railyard topology site.tar.gz
    expect_text err 'but compressed with gzip'
}

test_a_cluster_that_is_cut_among_its_paths_says_so() {
    head -n -2 clean/cluster.yaml >cut.yaml
    expect_exit 0 railyard run cut.yaml
    expect_text err 'cut.yaml:2: left out computeinstance-b, which has no path'
}

test_setting_a_key_of_an_anchor_is_refused() {
    echo '{x-site: &site {nodes: 2}, fabric: *site}' >anchored.yaml
    expect_exit 2 railyard run anchored.yaml --set x-site.nodes=4
    expect_text err '--set x-site.nodes=4: this would change nothing'
    expect_exit 2 railyard sweep anchored.yaml --set x-site.nodes=4,8 --out swept
    expect_text err 'this would change nothing'
}

test_a_lab_its_settings_and_a_nebius_request() {
    form_all_at_once >own.yaml <<'YAML'
lab:
  title: Small packets
  brief: Go faster.
  explanation: The MTU was small.
  solution: ["true"]
  settings:
    mtu: {value: 256, from: [256, 4096], help: The payload of a packet}
fabric: {preset: nebius, nodes: 2}
jobs:
  - {name: copy, kind: write, from: node0001, to: node0002, size: 64MiB, mtu: "${settings.mtu}"}
expect:
  - copy.gbps > 380
YAML
    expect_exit 0 railyard lab start ./own.yaml --listen 127.0.0.1:0
    expect_exit 1 railyard lab check
    form_all_at_once <<<'mtu: 4096' >lab-own/settings.yaml
    expect_exit 0 railyard lab check
    printf 'metadata:\n  name: one\nspec:\n  infiniband_fabric: fabric-3\n' | form_all_at_once >request.yaml
    expect_exit 0 railyard nebius compute gpu-cluster create -f request.yaml --format json
    expect_json out '.metadata.name == "one"'
    jq '{metadata: {name: "two"}, spec}' out | form_all_at_once >request.json
    expect_exit 0 railyard nebius compute gpu-cluster create -f - --format json <request.json
    expect_json out '.metadata.name == "two" and .spec.infiniband_fabric == "fabric-3"'
}

run_tests
