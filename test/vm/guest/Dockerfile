# A Debian guest, and the QEMU that boots it. Emulation makes every process slow, so the guest starts as few as it can.
ARG DEBIAN_IMAGE=docker.io/library/debian:bookworm-slim

FROM ${DEBIAN_IMAGE} AS qemu
RUN apt-get update \
  && apt-get install --yes --no-install-recommends e2fsprogs genisoimage qemu-system-x86 qemu-utils \
  && rm -rf /var/lib/apt/lists/*

# The kernel has NVMe and ext4 built in and needs no initrd, so it is unpacked without the tools that would make one.
# Of its modules, only those for QEMU's devices and the seed disk are kept.
# The empty file keeps sshd's package from making an RSA key, which takes seconds.
FROM ${DEBIAN_IMAGE} AS guest
RUN install -D /dev/null /etc/ssh/ssh_host_rsa_key && apt-get update \
  && apt-get install --yes --no-install-recommends cloud-init git iproute2 kmod openssh-server procps sudo systemd-sysv \
  && kernel=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: //p') \
  && apt-get download "$kernel" \
  && dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --keep-directory-symlink -C / --wildcards './boot/vmlinuz-*' \
    '*/modules.*' '*/virtio*.ko' '*failover.ko' '*/isofs.ko' '*/cdrom.ko' '*/nls_utf8.ko' '*/autofs4.ko' \
  && depmod "${kernel#linux-image-}" \
  && rm -rf linux-image-*.deb /var/lib/apt/lists/* /var/cache/apt/* /etc/ssh/ssh_host_*
COPY root/ /
RUN sh /usr/local/sbin/trim-boot

FROM qemu
RUN --mount=type=bind,from=guest,target=/mnt mkdir /guest \
  && cp /mnt/boot/vmlinuz-* /guest/kernel \
  && mkfs.ext4 -q -N 200000 -J size=16 -E lazy_itable_init=0,lazy_journal_init=0 -d /mnt /disk.raw 10G \
  && qemu-img convert -O qcow2 /disk.raw /guest/disk.qcow2 \
  && rm /disk.raw
COPY launch.sh /launch
