#!/bin/busybox sh
# shellcheck shell=dash
# The guest's first process: makes the host's files its root, then runs the job that the host left.

give_up() {
    echo "wbtrace guest: $1"
    exec /bin/busybox poweroff -nf
}

/bin/busybox --install -s /bin
export PATH=/bin

mount -t proc proc /proc
for module in /modules/*.ko; do
    [ -f "$module" ] || continue
    name=${module#*-}
    # Unlike modprobe, insmod does not look for a module's options on the kernel's command line.
    # shellcheck disable=SC2046
    insmod "$module" $(tr ' ' '\n' </proc/cmdline | sed -n "s/^${name%.ko}\.//p")
done

share=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $share,ro,cache=loose root /host ||
    give_up "cannot mount the host's files: the kernel needs 9p over virtio, as in kernel.config"
{
    mount -t proc proc /host/proc &&
        mount -t sysfs sysfs /host/sys &&
        mount -t devtmpfs devtmpfs /host/dev &&
        mount -t tmpfs -o mode=755 run /host/run
} || give_up "the kernel needs procfs, sysfs, devtmpfs and tmpfs, as in kernel.config"

mkdir /host/run/job /host/run/out /host/run/bin /host/run/lock
mkdir -m 1777 /host/run/tmp /host/dev/shm
cp /bin/busybox /host/run/busybox
ln -s /proc/self/fd /host/dev/fd
ln -s fd/0 /host/dev/stdin
ln -s fd/1 /host/dev/stdout
ln -s fd/2 /host/dev/stderr
mount -t 9p -o $share job /host/run/job
mount -t 9p -o $share out /host/run/out

# A small kernel may lack these.
{
    mkdir /host/dev/pts && mount -t devpts devpts /host/dev/pts
    mount -t cgroup2 cgroup2 /host/sys/fs/cgroup
    ip link set lo up
} 2>/dev/null

exec switch_root /host /bin/sh /run/job/job.sh
