# shellcheck shell=sh

# Prints one fact a line. It takes no lock, so it never gets in the way of the user's own git.
summarize() {
  limit_start_log
  [ -e "$ENVOP_ROOT/.git" ] && command -v git >/dev/null && cd "$ENVOP_ROOT" || return 0
  [ ! -f .git ] || echo worktree
  git symbolic-ref --quiet refs/remotes/origin/HEAD 2>/dev/null | sed 's,^refs/remotes/origin/,remote-default ,'
  cat "$ENVOP_STATE/source" 2>/dev/null || :
  git --no-optional-locks status --porcelain=v2 --branch --no-ahead-behind --untracked-files=normal 2>/dev/null |
    awk 'sub(/^# /, "") { print; next } { print "dirty"; exit }'
}

find_setup() {
  [ ! -f "$1" ] || echo setup
}

# A talkative server must not fill the disk that holds the work. This is the one script that runs regularly.
limit_start_log() {
  [ -s "$ENVOP_STATE/start.log" ] || return 0
  [ -z "$(find "$ENVOP_STATE/start.log" -type f -size +32768 2>/dev/null)" ] || : >"$ENVOP_STATE/start.log"
}
