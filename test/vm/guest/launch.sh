#!/bin/bash
# Usage: launch.sh HOSTNAME INSTANCE_ID CORES MEMORY_MIB
# Boots the guest from /disk, which is filled on first use, with the cloud-init user data in /seed/userdata.
set -euo pipefail
hostname=$1 instance_id=$2 cores=$3 memory_mib=$4

if [[ ! -d /disk/guest ]]; then
  cp -rT /guest /disk/partial
  mv /disk/partial /disk/guest
fi

cd /tmp
cp /seed/userdata user-data
printf 'instance-id: %s\nlocal-hostname: %s\n' "$instance_id" "$hostname" >meta-data
genisoimage -quiet -output seed.iso -volid cidata -joliet -rock user-data meta-data
mkfifo power.in power.out

kernel_options='root=/dev/nvme0n1 rootwait rw console=ttyS0 quiet panic=-1 mitigations=off audit=0 apparmor=0 selinux=0'
kernel_options+=' cryptomgr.notests no_timer_check init_on_alloc=0 tsc=reliable'
# QEMU keeps translated code by its address. At random addresses, each new process would be translated anew.
kernel_options+=' norandmaps'
qemu-system-x86_64 -accel tcg -cpu qemu64,+rdrand -smp "$cores" -m "$memory_mib" -nodefaults -display none -no-reboot \
  -kernel /disk/guest/kernel -append "$kernel_options" -serial stdio -serial pipe:power \
  -drive id=root,if=none,file=/disk/guest/disk.qcow2,cache=unsafe -device nvme,serial=guest \
  -device nvme-ns,drive=root,nsid=1 \
  -drive id=seed,if=none,file=seed.iso,format=raw -device nvme-ns,drive=seed,nsid=2 \
  -netdev user,id=pod,restrict=on,ipv6=off,hostfwd=tcp::22-:22,hostfwd=tcp::18765-:18765 \
  -device virtio-net-pci,netdev=pod,romfile= &
qemu=$!

# A guest that is still booting is not listening yet.
trap 'while kill -0 $qemu 2>/dev/null; do echo 1<>power.in; sleep 0.2; done' TERM
wait $qemu
