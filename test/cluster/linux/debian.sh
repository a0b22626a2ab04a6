#!/bin/bash
# shellcheck disable=SC2016
# Writes root.tar: a small Debian that stays small as packages are added. Start it in a mount namespace of its own.
set -euo pipefail

# Given as options, the exclusions would send every package through mmdebstrap's slow filter.
slim='for folder in doc info locale man; do
  echo "path-exclude=/usr/share/$folder/*/*" >>/etc/dpkg/dpkg.cfg.d/slim
  find "/usr/share/$folder" -type f -delete
done
# The cache of apt would be a third of every layer. Among the lists, it goes when a build removes those.
cat >/etc/apt/apt.conf.d/slim <<END
Dir::Cache::pkgcache "/var/lib/apt/lists/pkgcache.bin";
Dir::Cache::srcpkgcache "";
APT::Keep-Downloaded-Packages "false";
END
rm -f /var/cache/apt/*.bin'

# Node needs libatomic1. Every build fetches the package lists, which unpack much faster from gzip.
SLIM=$slim TMPDIR=$PWD mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
  --aptopt='Acquire::Languages "none"' --aptopt='Acquire::CompressionTypes::Order:: "gz"' \
  --include=libatomic1 --customize-hook='chroot "$1" sh -ec "$SLIM"' bookworm root.tar
