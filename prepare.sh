#!/bin/sh
# Builds the package when npm packs it or installs it from git.
set -eu
[ "${npm_command:-}" != ci ] || exit 0
# For a global install from git, npm links to its temporary clone, deletes the clone, and reports success.
if [ "${_PACOTE_NO_PREPARE_:+git} ${npm_config_global:-} ${npm_config_install_links:-false}" = "git true false" ]; then
  echo "To install environment-operator globally from git, add --install-links." >&2
  exit 1
fi
[ -d node_modules/esbuild ] || npm ci --global=false --include=dev --no-dry-run --no-audit --no-fund --loglevel=error >&2
node build.ts
node build-types.ts
