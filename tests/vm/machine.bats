#!/usr/bin/env bats
# The whole machine, with CPUs 0,2-3 online, hidden kernel addresses, modules and btrfs.

load guest

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    modprobe -a loop btrfs
    truncate -s 128M disk
    mkfs.btrfs -q disk
    mkdir volume
    mount -o loop disk volume
    btrfs -q subvolume create volume/part
    workloads volume/part/on_btrfs

    echo 0 >/sys/devices/system/cpu/cpu1/online
    echo 2 >/proc/sys/kernel/kptr_restrict
    # CPU 2, which has nothing else to do, handles the packets that CPU 3 sends.
    echo 4 >/sys/class/net/lo/queues/rx-0/rps_cpus
    record -a -o all.pb.gz -o all.folded -- taskset -c 3 sh -ec "
        $EACH_MODE spin tcp tcp tcp tcp
        volume/part/on_btrfs nap spin &
        dd if=/dev/zero of=volume/zeros bs=1M count=16 conv=fsync status=none
        rm volume/part/on_btrfs
        wait"
}

teardown_file() {
    echo 0 >/sys/class/net/lo/queues/rx-0/rps_cpus
    echo 0 >/proc/sys/kernel/kptr_restrict
    echo 1 >/sys/devices/system/cpu/cpu1/online
    umount "$BATS_FILE_TMPDIR/volume"
}

@test "a CPU after a gap in the online ones is sampled, and overlayfs costs no names" {
    [[ $(cat /sys/devices/system/cpu/online) == 0,2-3 && $(stat -f -c %T "$EACH_MODE") == overlayfs ]]
    assert_spin_is_whole all.folded each_mode
}

@test "kernel threads have whole stacks of kernel frames alone" {
    assert_that "$(total all.folded '^kworker[^;]*;.*;worker_thread_\[k\]') > 0"
    assert_share all.folded '^[^;]*(;[^;]*_\[k\])+$' 1 '^kworker'
}

@test "interrupt work on an idle CPU counts, and idling does not" {
    assert_that "$(total all.folded 'do_idle_\[k\];.*net_rx_action_\[k\]') > 0"
    assert_share all.folded 'sysvec|irq|interrupt' 1 'do_idle_\[k\]'
}

@test "hidden kernel addresses cost no names" {
    [[ $(head -n 1 /proc/kallsyms) == 0000000000000000* ]]
    assert_that "$(total all.folded ';vfs_write_\[k\];') > 0"
}

@test "a kernel module's frames have their function and their module" {
    "$HOTWALK" report all.pb.gz --frame-format '{module}:{function}' -o modules.folded
    assert_that "$(total modules.folded ';\[btrfs\]:btrfs_[a-z_]*write[a-z_]*(_\[k\])?;') > 0"
}

@test "a program in a btrfs subvolume keeps its names, also once deleted" {
    assert_spin_is_whole all.folded on_btrfs
}
