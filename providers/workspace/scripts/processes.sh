# shellcheck shell=sh

# stop_processes [TASK]: TERM, then KILL after two seconds, for one task or for all that works in the root.
stop_processes() {
  victims=$(find_processes "${1:-}" "")
  [ -n "$victims" ] || return 0
  signal_victims TERM
  signal_victims CONT
  sleep 2 >/dev/null 2>&1 &
  grace=$! kills=0
  while victims=$(find_processes "${1:-}" "$victims") && [ -n "$victims" ]; do
    if ! kill -0 $grace 2>/dev/null; then
      [ $((kills += 1)) -le 50 ] || exit 75
      signal_victims KILL
    fi
    sleep 0.05 2>/dev/null || sleep 1
  done
  kill $grace 2>/dev/null || :
}

signal_victims() {
  # shellcheck disable=SC2086
  kill -s "$1" $victims 2>/dev/null || :
}

# find_processes TASK KNOWN: the live processes that belong to TASK or are KNOWN, with their descendants.
find_processes() {
  {
    # shellcheck disable=SC2086
    echo chosen $2
    grep -lsaF "ENVOP_TASK=$ENVOP_ROOT:${1:+$1:}" /proc/[0-9]*/environ || :
    [ -n "$1" ] || working_in_root
    cat /proc/[0-9]*/stat 2>/dev/null || :
  } | awk -v self=$$ -v task="$1" '
    $1 == "chosen" { for (i = 2; i <= NF; i++) chosen[$i]; next }
    sub(/^\/proc\//, "") { sub(/\/environ$/, ""); chosen[$0]; next }
    { pid = $1; sub(/.*\) /, ""); if ($1 != "Z") parent[pid] = $2 }
    END {
      for (pid = self; pid in parent; pid = parent[pid]) delete chosen[pid]
      for (pid in parent) {
        hit = 0
        for (up = pid; up > 1 && up != self && (up in parent); up = parent[up]) if (up in chosen) hit = 1
        # A hook is a child of the script that follows it. Otherwise, the children of this script are its helpers.
        if (hit && (task != "" || up != self)) print pid
      }
    }'
}

working_in_root() (
  [ ! -L "$ENVOP_ROOT" ] && cd -P "$ENVOP_ROOT" 2>/dev/null || exit 0
  root=$PWD
  for process in /proc/[0-9]*; do
    cd -P "$process/cwd" 2>/dev/null || continue
    case $PWD/ in "$root"/*) echo "chosen ${process#/proc/}" ;; esac
  done
)
