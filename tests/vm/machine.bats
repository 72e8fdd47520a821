#!/usr/bin/env bats
# What needs a machine of its own: all of its tasks, its CPUs, its modules and its settings.

load guest

teardown() {
    stop_background
    echo 0 >/proc/sys/kernel/kptr_restrict
    set_online 1 1
    set_online 3 1
}

set_online() {
    echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

@test "the whole machine: kernel threads and interrupts on idle CPUs count, and idling does not" {
    # Packets that CPU 0 sends are handled by CPU 1, in an interrupt while it has nothing else to do.
    echo 2 >/sys/class/net/lo/queues/rx-0/rps_cpus
    modprobe loop
    truncate -s 64M disk
    device=$(losetup --find --show disk)
    record -a -- taskset -c 0 sh -c "$EACH_MODE spin tcp tcp tcp tcp &&
        dd if=/dev/zero of=$device bs=64k count=1024 oflag=direct status=none"
    echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus
    losetup -d "$device"

    assert_spin_is_whole
    assert_that "$(total out '^(kworker|loop)[^;]*;.*kthread_\[k\];.*loop_') > 0"
    assert_share out '^[^;]*(;[^;]*_\[k\])+$' 1 '^(kworker|loop)'
    assert_that "$(total out 'do_idle_\[k\];.*net_rx_action_\[k\]') > 0"
    assert_share out 'sysvec|irq|interrupt' 1 'do_idle_\[k\]'
}

@test "a gap in the online CPUs" {
    set_online 1 0
    [[ $(cat /sys/devices/system/cpu/online) == 0,2-3 ]]
    record -- taskset -c 3 "$EACH_MODE" spin
    assert_spin_is_whole
}

@test "CPUs that come online, or go and come back, during a recording are sampled" {
    set_online 1 0
    cp "$EACH_MODE" late
    record -- sh -ec "
        echo 0 >/sys/devices/system/cpu/cpu3/online
        echo 1 >/sys/devices/system/cpu/cpu3/online
        echo 1 >/sys/devices/system/cpu/cpu1/online
        sleep 2
        taskset -c 3 $EACH_MODE spin
        taskset -c 1 ./late spin"
    assert_spin_is_whole
    assert_that "$(total out '^late;_start;.*;main;spin') >= 30"
}

@test "with cgroup v2 alone, a cgroup is its members and its later children" {
    [[ $(cat /proc/self/cgroup) == 0::/ ]]
    mkdir /sys/fs/cgroup/shop
    cp "$EACH_MODE" outsider
    background ./outsider forever
    record --cgroup /shop -- sh -ec "
        mkdir /sys/fs/cgroup/shop/till
        echo 0 >/sys/fs/cgroup/shop/till/cgroup.procs
        exec $EACH_MODE spin"
    assert_spin_is_whole
    [[ $(total out '^outsider') -eq 0 ]]
}

@test "hidden kernel addresses cost no names" {
    echo 2 >/proc/sys/kernel/kptr_restrict
    [[ $(head -n 1 /proc/kallsyms) == 0000000000000000* ]]
    record -- "$EACH_MODE" unix unix
    assert_that "$(total out ';vfs_write_\[k\];') > 0" "$(cat out)"
}

@test "a kernel module's frames have their function and their module" {
    record --frame-format '{module}:{function}' -- perl -e 'stat "/etc/passwd" for 1 .. 30000'
    assert_that "$(total out ';\[?overlay\]?:ovl_getattr') > 0" "$(cut -c 1-2000 out | tail -n 5)"
}

@test "a program on btrfs keeps its names, in a subvolume and once deleted" {
    modprobe -a loop btrfs
    truncate -s 128M disk
    mkfs.btrfs -q disk
    mkdir volume
    mount -o loop disk volume
    btrfs -q subvolume create volume/part
    cp "$EACH_MODE" volume/part
    record -- sh -c 'volume/part/each_mode nap spin & sleep 0.9; rm volume/part/each_mode; wait'
    umount volume
    assert_spin_is_whole
}

@test "capabilities do in place of root" {
    cp "$HOTWALK" "$EACH_MODE" /run
    mkdir -m 777 /run/nobody
    cd /run/nobody
    capabilities=+bpf,+perfmon
    # Debian's own level 3 asks for CAP_SYS_ADMIN.
    echo 2 >/proc/sys/kernel/perf_event_paranoid
    setpriv --reuid 65534 --regid 65534 --clear-groups --inh-caps "$capabilities" \
        --ambient-caps "$capabilities" /run/hotwalk record -F "$RATE" --mode cpu,wall,memory,network \
        -f folded -o out -- /run/each_mode spin
    assert_spin_is_whole
}
