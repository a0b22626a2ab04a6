# shellcheck shell=sh
# A hook runs apart from the command that starts it, so that a later command can pick it up. It uses deadline.sh,
# enter.sh and processes.sh. Its output goes to standard output, and how it ended is the last line of standard error.

# run_to_end HOOK ID SECONDS FILE: runs FILE once for each ID, however often the machine restarts.
run_to_end() {
  use_hook "$1" "$2"
  kept=$ENVOP_STATE/$2
  deadline=$(seconds_left "$2" "$3")
  deadline=$((deadline + $(date +%s)))
  if [ ! -s "$kept.end" ] && mkdir "$lock" 2>/dev/null; then
    launch "$4" "$kept.end"
  fi
  [ -s "$kept.end" ] && end=$kept.end
  follow "[ \$(date +%s) -le $deadline ]"
  if is_running; then
    stop_processes "$hook"
    echo timeout >&2
  else
    report_end
  fi
}

# run_start ID FILE: a server keeps running, so only an end within the first second counts.
run_start() {
  use_hook start "$1"
  if mkdir "$lock" 2>/dev/null; then
    stop_processes start
    [ -s "$2" ] || { echo 0 >&2 && return; }
    launch "$2" /dev/null
    echo launched >&2
  fi
  sleep 1 >/dev/null 2>&1 &
  # A starved machine can let the second pass with next to nothing run. The looks slow down as much as the hook does.
  follow "kill -0 $! 2>/dev/null || [ \$looks -lt 25 ]"
  if is_running || [ ! -s "$2" ]; then echo 0 >&2; else report_end; fi
}

use_hook() {
  receive_files
  hook=$1 lock=$ENVOP_RUN/$2.lock log=$ENVOP_STATE/$1.log
  end=$lock/end
}

# launch FILE COPY: the end is also written to COPY, which may be on a disk that is full.
launch() {
  rm -f "$log"
  : >"$log"
  (
    set +e
    (interpret "$1") >>"$log" 2>&1
    code=$?
    echo $code >"$2"
    echo $code >"$end"
  ) </dev/null >/dev/null 2>&1 &
  echo $! >"$lock/pid"
}

# The #! line is read here, since a file from a repository may lack its execute bit or have Windows line ends.
interpret() {
  text=$(sed "1s/^$(printf '\357\273\277')//; s/$(printf '\r')\$//" "$1")
  interpreter=$(printf '%s\n' "$text" | sed -n '1s/^#! *//p')
  [ -n "$interpreter" ] || interpreter="$(command -v bash || command -v sh) -e"
  set -f
  # shellcheck disable=SC2086
  if [ "$text" = "$(cat "$1")" ]; then
    enter "$hook" $interpreter "$1"
  else
    enter "$hook" $interpreter -c "$text" "$1"
  fi
}

is_running() {
  [ ! -s "$end" ] || return 1
  pid=
  { read -r pid <"$lock/pid"; } 2>/dev/null || return 0
  kill -0 "$pid" 2>/dev/null
}

# follow CONDITION: copies the log until the hook ends or CONDITION fails, looking less often as time passes.
follow() {
  [ -e "$log" ] || : >"$log"
  looks=0
  {
    while is_running && eval "$1"; do
      cat
      if [ $((looks += 1)) -le 50 ]; then pause=0.02; else pause=0.2; fi
      sleep $pause 2>/dev/null || { sleep 1 && looks=50; }
    done
    cat
  } <"$log"
}

report_end() {
  code=killed
  [ ! -s "$end" ] || read -r code <"$end"
  if [ "$code" != 0 ] && [ "$(df -Pk "$ENVOP_STATE" 2>/dev/null | awk 'NR == 2 { print $4 }')" = 0 ]; then
    code=full
  fi
  echo "$code" >&2
}
