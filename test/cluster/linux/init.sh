#!/bin/bash
# Process 1 of a cluster's namespaces, in a cgroup namespace whose root holds no other process.
# Gives the node a private view of the machine, then runs node.ts.
# Reads STATE, PROJECT, NODE, TOOLS and UNPACKED, all paths.
set -euo pipefail
cd "$STATE"
echo node1 >/proc/sys/kernel/hostname

# Fixed, short paths: a Unix socket's path may not exceed 107 bytes.
mkdir run var-lib var-log
mount -t tmpfs -o mode=755 tmpfs run
mkdir run/{state,project,tools,unpacked}
touch run/node
mount --bind "$STATE" run/state
mount --bind "$PROJECT" run/project
mount --bind "$TOOLS" run/tools
mount --bind "$UNPACKED" run/unpacked
mount --bind "$NODE" run/node
resolv_conf=$(readlink -m /etc/resolv.conf)
mount --no-mtab --move run /run
cd /run/state
mount --bind var-lib /var/lib
mount --bind var-log /var/log

# node.ts fills this in. The machine's may be a link into the /run that is now hidden.
touch resolv.conf
[[ $resolv_conf != /run/* ]] || install -D /dev/null "$resolv_conf"
[[ ! -e $resolv_conf ]] || mount --bind resolv.conf "$resolv_conf"

# The kubelet sets these for the whole machine unless it reads the values it wants.
pretend_sysctl() {
  local file=/run/sysctl-${1##*/}
  echo "$2" >"$file"
  mount --bind "$file" "/proc/sys/$1"
}
pretend_sysctl vm/overcommit_memory 1
pretend_sysctl vm/panic_on_oom 0
pretend_sysctl kernel/panic 10
pretend_sysctl kernel/panic_on_oops 1
pretend_sysctl kernel/keys/root_maxkeys 1000000
pretend_sysctl kernel/keys/root_maxbytes 25000000

# Mounted anew, a hierarchy's root is the cgroup that the keeper made for this cluster.
mount_cgroup_v1() {
  local hierarchy path controller
  mount -t tmpfs tmpfs /sys/fs/cgroup
  for hierarchy in "$@"; do
    path=/sys/fs/cgroup/${hierarchy#name=}
    mkdir "$path"
    mount -t cgroup -o "${hierarchy/name=/none,name=}" cgroup "$path"
    [[ $hierarchy != *,* ]] || for controller in ${hierarchy//,/ }; do ln -s "$path" "/sys/fs/cgroup/$controller"; done
  done
}

mount_cgroup_v2() {
  local controller
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  # Only a cgroup with no process of its own can delegate.
  mkdir /sys/fs/cgroup/system
  echo $$ >/sys/fs/cgroup/system/cgroup.procs
  for controller in $(</sys/fs/cgroup/cgroup.controllers); do
    echo "+$controller" >/sys/fs/cgroup/cgroup.subtree_control
  done
}

hierarchies=()
while IFS=: read -r _ hierarchy _; do
  [[ -z $hierarchy || ! -e /sys/fs/cgroup/${hierarchy#name=} ]] || hierarchies+=("$hierarchy")
done </proc/self/cgroup
umount --lazy /sys/fs/cgroup
mount -t sysfs sysfs /sys
if ((${#hierarchies[@]} > 0)); then mount_cgroup_v1 "${hierarchies[@]}"; else mount_cgroup_v2; fi

# Shared any sooner, the binds above would each get a copy of every pod's mounts, and runtimes read that list all day.
mount --make-rshared /

# No `exec`: process 1 must reap orphans, which bash does and Node does not.
PATH=/run/tools/bin:/run/unpacked/usr/bin:$PATH HOME=/run/state \
  /run/node /run/project/test/cluster/linux/node.ts
