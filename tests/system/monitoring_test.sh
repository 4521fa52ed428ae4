#!/usr/bin/env bash
# What monitoring reads on a soft node, as a user who is not root: sysfs, ethtool, perfquery and node_exporter.
# shellcheck disable=SC2016
datapath=soft
# shellcheck source=tests/system/guests.sh
source "$(dirname "$0")/guests.sh"
cp "$(dirname "$RAILYARD")/verbs-conformance" .
use_ordinary_user
require_guests
expect_exit 0 railyard up superpod --set fabric.nodes=2

readonly class=/sys/class/infiniband
readonly port=$class/mlx5_0/ports/1

# expect_output TEXT NODE SCRIPT: its words, on one line.
expect_output() {
    expect_exit 0 on "$2" bash -ec "$3"
    [[ $(xargs <out) == "$1" ]] || fail "$3 gave \"$(xargs <out)\", not \"$1\""
}

fault() {
    apply_text "events: [{at: 0, $1}]"
}

# scrape NODE: node_exporter's metrics, in `out`.
scrape() {
    expect_exit 0 on "$1" bash -ec '
        prometheus-node-exporter --collector.disable-defaults --collector.infiniband \
            --web.listen-address 127.0.0.1:9100 &
        until curl -sf --noproxy "*" http://127.0.0.1:9100/metrics; do kill -0 $!; sleep 0.02; done
        kill $!'
}

# metric NAME DEVICE
metric() {
    awk -v key="node_infiniband_$1{device=\"$2\",port=\"1\"}" '$1 == key { printf "%.0f\n", $2 }' out
}

test_1_a_device_has_every_file_of_the_kernels_abi() {
    expect_output "" 1 "cd $class/mlx5_7
        cat node_type node_guid sys_image_guid node_desc fw_ver hw_rev hca_type board_id fw_pages reg_pages >/dev/null
        cd ports/1
        cat lid rate lid_mask_count sm_sl sm_lid state phys_state cap_mask link_layer has_smi gids/0 pkeys/0 \
            gid_attrs/types/0 hw_counters/lifespan >/dev/null
        cd counters
        cat symbol_error port_rcv_{errors,remote_physical_errors,switch_relay_errors} link_{error_recovery,downed} \
            port_{xmit,rcv}_{constraint_errors,data,packets} local_link_integrity_errors VL15_dropped \
            excessive_buffer_overrun_errors {uni,multi}cast_{rcv,xmit}_packets port_xmit_{discards,wait} >/dev/null"
    expect_output "5 mlx5_3 1 mlx5_3 6 mlx5_3 1" 1 'cd /sys/class/infiniband_mad
        cat abi_version umad3/{ibdev,port} issm3/ibdev ../infiniband_verbs/{abi_version,uverbs3/{ibdev,abi_version}}'
    expect_output "MT4129 MT_0000000838 28.39.1002" 1 "cat $class/mlx5_0/{hca_type,board_id,fw_ver}"
    # As a script such as show_counters reads them. Linux gives a ConnectX-7 21, and 31 beside lifespan.
    expect_output "21 32" 1 "grep -r . $port/counters | wc -l; grep -r . $port/hw_counters | wc -l"
    expect_exit 1 on 1 bash -c "echo 0 >$port/counters/link_downed"
    expect_text err "Read-only file system"
}

test_1_a_device_is_a_pci_function_with_an_interface() {
    expect_output "0000:18:00.0 0 rail0 0000:9a:00.0 1 rail4" 1 "for device in $class/mlx5_[04]/device; do
        basename \$(readlink \$device); cat \$device/numa_node; ls \$device/net; done"
    expect_output "0x15b3 0x1021 0x020700 mlx5_core 32.0 GT/s PCIe 16 4200" 1 'cd /sys/bus/pci/devices/0000:40:00.0
        cat vendor device class; basename $(readlink driver); cat current_link_{speed,width} net/rail1/mtu'
    # NCCL finds a function through its bus, and then climbs to the host bridge.
    expect_output "/sys/devices/pci0000:15/0000:15:01.0/0000:16:00.0/0000:17:00.0/0000:18:00.0" 1 \
        'realpath /sys/class/pci_bus/0000:18/../../0000:18:00.0'
    fault 'node: node0001/1, pcie: gen4 x8'
    expect_output "16.0 GT/s PCIe 8 32.0 GT/s PCIe 16" 1 "cat $class/mlx5_1/device/{current,max}_link_{speed,width}"
}

test_2_a_counter_holds_a_transfer_as_soon_as_it_ends() {
    local run="ib_write_bw -d mlx5_0 -F -s 65536 -n 1000 -t 8" words packets requests
    on 2 bash -ec "$run >/dev/null; echo \$(<$port/counters/port_rcv_data) \$(<$port/hw_counters/rx_write_requests)" \
        >server.log &
    eventually on 2 grep -q :4853 /proc/net/tcp /proc/net/tcp6
    # The shell reads the first pair itself, so not even the start of a process comes between.
    expect_exit 0 on 1 bash -ec "cd $port/counters; exec 3<port_xmit_data; $run node0002 >/dev/null
        read -r words <&3; read -r packets <port_xmit_packets; echo \$words \$packets"
    expect_wait 0 $!
    read -r words packets <out
    # 16 packets for each message, with less than 2% of headers.
    expect_between "$words * 4" 65536000 66846720 "bytes sent"
    expect_between "$packets" 16000 16100 "packets sent"
    [[ $words == $(($(rail 1 xmit_bytes) / 4)) ]] || fail "status has $(rail 1 xmit_bytes) bytes"
    read -r words requests <server.log
    expect_between "$words * 4" 65536000 66846720 "bytes received"
    [[ $requests == 1000 ]] || fail "$requests writes arrived"
    expect_exit 0 on 1 perfquery -R -x
    expect_output 0 1 "cat $port/counters/port_xmit_data"
}

test_2_a_running_program_sees_a_modelled_job_and_a_fault() {
    on 1 bash -c "cd $class/mlx5_2/ports/1; echo ready
        until ((\$(<counters/port_xmit_data) > 250000000)); do sleep 0.01; done; echo sent
        until [[ \$(<state) == '1: DOWN' ]]; do sleep 0.01; done" >watch.log &
    eventually grep -qs ready watch.log
    apply_text 'jobs: [{kind: write, from: node0001/2, to: node0002/2, size: 1GB}]'
    eventually grep -q sent watch.log
    fault 'link: node0001/2, state: down'
    expect_wait 0 $!
}

test_3_a_lossy_link_shows_in_every_tool() {
    local errors
    fault 'link: node0002/3, loss: 0.001'
    apply_text 'jobs: [{kind: write, from: node0001/3, to: node0002/3, size: 1GiB}]'
    errors=$(on 2 cat $class/mlx5_3/ports/1/counters/port_rcv_errors)
    # One in a thousand of 262,144 packets.
    expect_between "$errors" 200 330 "receive errors"
    expect_between "$(on 2 cat $class/mlx5_3/ports/1/hw_counters/out_of_sequence)" 200 330 "gaps"
    expect_between "$(on 1 cat $class/mlx5_3/ports/1/hw_counters/packet_seq_err)" 200 330 "NAKs"
    expect_exit 0 on 2 perfquery -C mlx5_3 -E -r
    grep -qx "PortLocalPhysicalErrors:\.*$errors" out || fail "not $errors errors: $(cat out)"
    expect_exit 0 on 2 perfquery -C mlx5_3 -E
    grep -qx "PortLocalPhysicalErrors:\.*0" out || fail "not cleared: $(cat out)"
    expect_output "$errors" 2 "cat $class/mlx5_3/ports/1/counters/port_rcv_errors"
}

test_3_a_dead_link_shows_in_a_programs_errors() {
    local counters=$class/mlx5_4/ports/1/hw_counters run="ib_write_bw -d mlx5_4 -F -n 1000000 -t 8 -u 10"
    on 2 bash -c "$run" >server.log 2>&1 &
    eventually on 2 grep -q :4853 /proc/net/tcp /proc/net/tcp6
    on 1 bash -c "$run node0002" >client.log 2>&1 &
    eventually on 2 grep -qvx 0 $counters/rx_write_requests
    fault 'link: node0002/4, state: down'
    expect_wait 1 $!
    wait
    # The first try, and seven more.
    expect_output "8 1" 1 "cat $counters/{local_ack_timeout_err,req_transport_retries_exceeded}"
    expect_output 1 1 "echo \$((\$(<$counters/req_cqe_error) - \$(<$counters/req_cqe_flush_error)))"
}

# Each case makes a first try and one more.
test_3_tries_at_a_queue_pair_in_error_or_gone_time_out() {
    local before name timeouts=$port/hw_counters/local_ack_timeout_err
    for name in peer-in-error peer-destroyed; do
        before=$(on 1 cat $timeouts)
        expect_exit 0 on 1 ./verbs-conformance $name
        expect_output $((before + 2)) 1 "cat $timeouts"
    done
}

# The files that LBNL's check_hw_ib reads, and what ethtool says.
test_4_a_health_check_and_ethtool_follow_the_link() {
    local check="cat $class/mlx5_5/ports/1/{state,phys_state,rate}; ethtool rail5 | grep -E 'Speed|detected'"
    expect_output "4: ACTIVE 5: LinkUp 400 Gb/sec (4X NDR) Speed: 400000Mb/s Link detected: yes" 2 "$check"
    fault 'link: node0002/5, width: 1x'
    expect_output "4: ACTIVE 5: LinkUp 100 Gb/sec (1X NDR) Speed: 100000Mb/s Link detected: yes" 2 "$check"
    fault 'link: node0002/5, width: 4x'
    fault 'link: node0002/5, rate: QDR'
    expect_output "4: ACTIVE 5: LinkUp 40 Gb/sec (4X QDR) Speed: 40000Mb/s Link detected: yes" 2 "$check"
    fault 'link: node0002/5, rate: FDR'
    expect_output "4: ACTIVE 5: LinkUp 56 Gb/sec (4X FDR) Speed: 56000Mb/s Link detected: yes" 2 "$check"
    fault 'link: node0002/5, rate: SDR'
    fault 'link: node0002/5, width: 1x'
    expect_output "4: ACTIVE 5: LinkUp 2.5 Gb/sec (1X SDR) Speed: 2500Mb/s Link detected: yes" 2 "$check"
    fault 'link: node0002/5, state: down'
    expect_output "1: DOWN 2: Polling 2.5 Gb/sec (1X SDR) Speed: Unknown! Link detected: no" 2 "$check"
}

test_5_roce_and_a_nic_of_ones_own() {
    expect_exit 0 railyard down --purge
    cat >nic.yaml <<'END'
base: h100
nic: {device_id: 4131, board_id: MT_TEST, firmware: 40.44.1036}
pci: {nic_addresses: "0002:83:00.0", gpu_addresses: "0002:86:00.0", numa_nodes: "3"}
END
    expect_exit 0 railyard up superpod --set fabric.nodes=2 --set fabric.rails=2 --set fabric.link_layer=roce \
        --set fabric.hardware=./nic.yaml --set engine=packet
    expect_output "Ethernet RoCE v2 rail0 400 Gb/sec (4X NDR) 400000" 1 \
        "cat $port/{link_layer,gid_attrs/{types,ndevs}/3,rate} $class/mlx5_0/device/net/rail0/speed"
    expect_output "MT4131 MT_TEST 40.44.1036 0x1023 0x020000 3" 1 \
        "cd $class/mlx5_0; cat hca_type board_id fw_ver device/{device,class,numa_node}"
    expect_output "0002:83:00.0 1001:03:00.0" 1 "readlink $class/*/device | xargs -n 1 basename"
    expect_output "40.44.1036 4131 MT_TEST" 1 "ibv_devinfo -d mlx5_0 | awk '/fw_ver|part_id|board_id/ { print \$2 }'"
    expect_output "MT4131 40.44.1036" 1 "ibstat mlx5_0 | awk '/CA type|Firmware/ { print \$3 }'"
    # One in a hundred of 16,384 packets is lost.
    fault 'link: node0002/1, loss: 0.01'
    apply_text 'jobs: [{kind: write, from: node0001/1, to: node0002/1, size: 64MiB}]'
    local gaps
    gaps=$(on 2 cat $class/mlx5_1/ports/1/hw_counters/out_of_sequence)
    expect_between "$gaps" 120 220 "gaps"
    expect_between "$(on 1 cat $class/mlx5_1/ports/1/hw_counters/packet_seq_err)" "$gaps * 0.9" "$gaps" "NAKs"
    fault 'link: node0001/0, rate: 25Gb/s'
    expect_output "Speed: 25000Mb/s" 1 "ethtool rail0 | grep Speed"
}

test_6_node_exporter_shows_traffic_and_faults() {
    command -v prometheus-node-exporter >/dev/null || [[ -n ${CI:-} ]] || skip "prometheus-node-exporter is not installed"
    expect_exit 0 railyard down --purge
    expect_exit 0 railyard up superpod --set fabric.nodes=2
    apply_text 'jobs: [{kind: write, from: node0001/6, to: node0002/6, size: 1GB}]'
    scrape 1
    expect_text out 'node_scrape_collector_success{collector="infiniband"} 1'
    expect_text out 'node_infiniband_info{board_id="MT_0000000838",device="mlx5_7",firmware_version="28.39.1002",hca_type="MT4129"} 1'
    expect_between "$(metric port_data_transmitted_bytes_total mlx5_6)" 1e9 1.02e9 "bytes that node_exporter saw"
    [[ $(metric rate_bytes_per_second mlx5_6) == 50000000000 && $(metric state_id mlx5_7) == 4 &&
        $(metric link_downed_total mlx5_7) == 0 ]] || fail "not healthy: $(grep 'mlx5_[67]' out)"
    fault 'link: node0001/6, width: 1x'
    fault 'link: node0001/7, state: down'
    scrape 1
    [[ $(metric rate_bytes_per_second mlx5_6) == 12500000000 && $(metric state_id mlx5_7) == 1 &&
        $(metric link_downed_total mlx5_7) == 1 ]] || fail "no fault: $(grep 'mlx5_[67]' out)"
}

run_tests
