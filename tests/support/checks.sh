# shellcheck shell=bash
# For the tests that drive whole installations.

# check DESCRIPTION COMMAND...: waits until the command succeeds, and ends the test if it never does.
check() {
  local description=$1 deadline=$((SECONDS + ${PATIENCE:-120}))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      echo "FAILED: $description"
      "$@" || true
      exit 1
    fi
    sleep 0.3
  done
  echo "ok: $description"
}

# once DESCRIPTION COMMAND...: for what must work the first time.
once() {
  "${@:2}" >"${TMPDIR:-/tmp}/once.$$" 2>&1 || PATIENCE=-1 check "$1" not cat "${TMPDIR:-/tmp}/once.$$"
  rm "${TMPDIR:-/tmp}/once.$$"
  echo "ok: $1"
}

# says TEXT COMMAND...: whether the command prints that, whatever its exit status.
says() {
  local text=$1 output
  shift
  output=$("$@" 2>&1 | tr -d '\r' | tr -s '\n ' ' ') || true
  echo "$output"
  [[ $output == *"$text"* ]]
}

not() { ! "$@"; }
