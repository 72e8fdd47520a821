#!/usr/bin/env bats
# CPUs that come and go, cgroup v2 alone, and capabilities in place of root.

load guest

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    workloads outsider late returned
    mkdir /sys/fs/cgroup/shop
    echo 0 >/sys/devices/system/cpu/cpu1/online
    record --cgroup /shop -o out.folded -- sh -ec '
        echo 0 >/sys/devices/system/cpu/cpu3/online
        echo 1 >/sys/devices/system/cpu/cpu3/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        ./outsider spin nap nap
        mkdir /sys/fs/cgroup/shop/till
        echo 0 >/sys/fs/cgroup/shop/till/cgroup.procs
        taskset -c 3 ./returned spin
        taskset -c 1 ./late spin'
}

@test "CPUs that come online, or go and come back, during a recording are sampled" {
    assert_spin_is_whole out.folded late
    assert_spin_is_whole out.folded returned
}

@test "with cgroup v2 alone, a cgroup is its members and those of its later children" {
    [[ $(cat /proc/self/cgroup) == 0::/ ]]
    assert_that "$(total out.folded '^late;') > 0 && $(total out.folded '^outsider;') == 0"
}

@test "two capabilities do in place of root, in every mode, once perf_event_paranoid allows it" {
    mkdir -m 777 /run/nobody
    cd /run/nobody
    cp "$HOTWALK" hotwalk
    cp "$EACH_MODE" .
    record_as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps '+bpf,+perfmon'
        --ambient-caps '+bpf,+perfmon' ./hotwalk record -F 199 -o out.folded)
    refuses 125 'kernel.perf_event_paranoid to 2' "${record_as_nobody[@]}" -- ./each_mode spin
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    "${record_as_nobody[@]}" --mode "$MODES" -- ./each_mode spin
    assert_spin_is_whole out.folded each_mode
}

# Last, since a lockdown cannot be lifted.
@test "lockdown for integrity allows recording, and lockdown for confidentiality is named" {
    mount -t securityfs none /sys/kernel/security
    echo integrity >/sys/kernel/security/lockdown
    record -o out.folded -- "$EACH_MODE" spin
    assert_spin_is_whole out.folded each_mode
    echo confidentiality >/sys/kernel/security/lockdown
    refuses 125 'lockdown=integrity' record -o out.folded -- true
}
