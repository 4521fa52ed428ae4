# shellcheck shell=bash
# User data and the private view, for whichever user runs $RAILYARD. All that the user data deletes is in the
# scratch folder, which is also the home folder.
# shellcheck source=tests/system/instances.sh
source "$(dirname "${BASH_SOURCE[0]}")/instances.sh"
export HOME=${scratch:?}
: "${built:=$RAILYARD}"
[[ -x /usr/sbin/sshd ]] || skip "openssh-server is not installed"
mark=railyard-test-$$

mkdir -p papers/old
echo precious | tee thesis.txt papers/old/draft.txt >notes.txt
ssh-keygen -q -t ed25519 -N '' -f key
chown -R "$(stat -c %U .):" .

instance_step script >steps <<END
#!/bin/bash
set -e
[[ \$HOME == $scratch ]]
rm ~/thesis.txt
rm -r ~/papers
echo changed >>~/notes.txt
echo ran >>~/runs
for folder in / /etc /etc/profile.d /opt /root /usr/local/bin /var/lib /var/tmp; do echo new >\$folder/$mark; done
echo '# more' >>/etc/profile
echo "user \$(id -u) in \$PWD on \$(hostname) with \$(ls /sys/class/infiniband | wc -l) devices"
echo complaint >/dev/stderr
sleep 1000 &
exit 3
END
instance_step config >>steps <<END
#cloud-config
packages: [nginx]
runcmd:
  - cat ~/made/*
  - [printf, '%s|', "it's", \$HOME, two words]
  - stat -c %a ~/made/*
write_files:
  - {path: $scratch/made/a, content: "last\n", append: true, defer: true}
  - {path: $scratch/made/a, content: "'\$(plain)'\n", permissions: '0600', colour: red}
  - {path: $scratch/made/b, content: $(echo encoded | base64), encoding: b64, permissions: 0755}
  - {path: $scratch/made/c, content: !!binary $(echo packed | gzip | base64 -w0), encoding: gzip, permissions: 420}
ssh_authorized_keys: ["$(cat key.pub)"]
END
{
    printf '#cloud-config\nruncmd:\n  - echo early\n  - echo a: b\n' | instance_step typo
    printf '#!/bin/sh\r\necho hello\r\n' | instance_step windows
    printf 'Content-Type: multipart/mixed\n' | instance_step mime
} >>steps
instances_up --listen 127.0.0.1:0 <steps

expect_host_untouched() {
    [[ $(cat thesis.txt papers/old/draft.txt notes.txt) == $'precious\nprecious\nprecious' ]] ||
        fail "the real files changed"
    [[ ! -e runs && ! -e made && ! -e /$mark && ! -e /etc/$mark && ! -e /var/tmp/$mark ]] ||
        fail "a file reached the host"
}

test_1_without_the_flag_it_does_not_run_and_the_user_is_told() {
    expect_text out "the testbed was started without --run-user-data"
    expect_exit 1 railyard user-data --wait script
    expect_text err "did not run: the testbed was started without --run-user-data"
    expect_exit 0 on script test ! -e runs
    expect_host_untouched
}

test_2_a_script_runs_as_root_and_changes_only_its_own_view() {
    expect_exit 0 railyard down
    cloud_up --run-user-data
    expect_exit 1 railyard user-data --wait script
    [[ $(cat out) == $'user 0 in / on script with 8 devices\ncomplaint' ]] || fail "it printed $(cat out err)"
    expect_text err "failed with exit status 3"
    expect_host_untouched
    expect_exit 0 on script sh -ec "test ! -e thesis.txt; test ! -e papers; grep changed notes.txt
        grep complaint /var/log/cloud-init-output.log; test -e /var/lib/cloud/instance/boot-finished"
    expect_exit 0 on typo sh -ec "test -e thesis.txt; test ! -e /etc/$mark; rm thesis.txt"
    expect_host_untouched
}

test_3_cloud_config_writes_files_then_runs_commands_and_names_the_rest() {
    expect_exit 0 railyard user-data --wait config
    diff - out <<'END' || fail "the output differs"
railyard: cloud-config line 2: "packages" is not carried out
railyard: cloud-config line 9: "colour" is not carried out
railyard: cloud-config line 11: permissions 420 is a decimal number, so mode 0644
'$(plain)'
last
encoded
packed
it's|$HOME|two words|644
755
644
END
    expect_exit 0 on typo ssh -n -F none -i key -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
        ubuntu@config "cat $scratch/made/b && rm $scratch/notes.txt"
    expect_text out encoded
    expect_host_untouched
    expect_exit 0 railyard status
    expect_text out "of typo did not run: line 4: a command must be text"
    expect_text out "of windows did not run: its lines end in a carriage return"
    expect_text out 'of mime did not run: it starts with "Content-Type: multipart/mixed"'
}

test_4_the_view_shows_no_socket_disk_or_setting_of_the_host() {
    expect_exit 2 on script railyard exec node0001 -- rm "$scratch/thesis.txt"
    expect_text err "railyard up"
    # shellcheck disable=SC2016 # the inner shell expands it
    expect_exit 0 on script sh -exc 'test -z "$(find /dev -type b)"; test ! -w /proc/sys/vm/swappiness
        test ! -w /sys/kernel; mkdir point; if mount -t tmpfs none point; then exit 1; fi'
    expect_host_untouched
}

test_5_it_runs_once_and_its_files_last_as_long_as_the_instance() {
    local id
    id=$(instance_id script)
    ibm_ok POST "instances/$id/actions" '{"type": "reboot"}'
    expect_exit 0 on script cat runs
    expect_exit 0 railyard down
    cloud_up --run-user-data
    expect_exit 1 railyard user-data --wait script --format json
    expect_json out '.state == "failed" and .exit_status == 3'
    expect_exit 0 on script sh -ec "test ! -e thesis.txt; cat runs /$mark /etc/$mark; ibv_devices | grep -c mlx5"
    [[ $(cat out) == $'ran\nnew\nnew\n8' ]] || fail "after a restart: $(cat out)"
    test -d "$RAILYARD_STATE/testbed.instances/$id"
    ibm_ok DELETE "instances/$id"
    eventually test ! -e "$RAILYARD_STATE/testbed.instances/$id"
    expect_exit 0 railyard down --purge
    [[ ! -e $RAILYARD_STATE ]] || fail "purge left $(find "$RAILYARD_STATE" | head)"
    expect_host_untouched
}

test_6_the_flag_is_refused_where_it_is_not_safe() {
    expect_exit 2 unshare --map-root-user --net "$built" up --run-user-data --listen 0.0.0.0:0
    expect_text err "other machines"
    expect_exit 2 railyard up --run-user-data --datapath rxe
    expect_text err "needs the soft data path"
    # An overlay cannot hold the writes of another.
    local -x RAILYARD_STATE
    RAILYARD_STATE=$(mktemp -d)
    expect_exit 3 unshare --map-root-user --mount sh -c "cd '$RAILYARD_STATE' && mount -t tmpfs none . && cd \"\$PWD\" &&
        mkdir l u w m && mount -t overlay -o lowerdir=l,upperdir=u,workdir=w none m &&
        RAILYARD_STATE=m/state '$built' up --run-user-data"
    rmdir "$RAILYARD_STATE"
    expect_text err "cannot make a copy-on-write view of"
}
