# shellcheck shell=bash
# What the scripts in contrib share: paths, errors and logged steps.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$(realpath -ms -- "${CARTNEIGH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/cartneigh}")
jobs=${CARTNEIGH_JOBS:-$(nproc)}

# Where demo, check and lint keep the custom Open MPI, the unpatched one and the latter's source.
custom_prefix=$(realpath -ms -- "${CARTNEIGH_PREFIX:-$cache/openmpi}")
stock_prefix=$custom_prefix-stock
# shellcheck disable=SC2034  # not every script needs it
stock_source=$stock_prefix/src/openmpi

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

die_with_usage() {
    printf '%s: %s\nTry "%s --help".\n' "${0##*/}" "$*" "$0" >&2
    exit 2
}

# Prints the comment at the top of the running script.
show_help() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

[[ $jobs =~ ^[1-9][0-9]*$ ]] || die "CARTNEIGH_JOBS must be a positive number, not \"$jobs\""

# Prints a short hash of standard input.
hash_stdin() {
    sha256sum | cut -c1-16
}

# has_stamp FILE TEXT: whether FILE records TEXT.
has_stamp() {
    [[ -f $1 && $(<"$1") == "$2" ]]
}

# run_in_directory DIR COMMAND...
run_in_directory() {
    (cd "$1" && shift && "$@")
}

# copy_checkout DIRECTORY: creates it with our sources, so that a build leaves the checkout
# unmodified and uses no output of a build in it.
copy_checkout() {
    mkdir "$1" &&
        tar -C "$root" --create --exclude='./.*/*' --exclude=.git --exclude=./build \
            --exclude=./ompi-headers --exclude={config.status,Makefile,autom4te.cache} \
            --exclude={.deps,.libs,'*.o','*.lo','*.la'} . |
        tar -C "$1" --extract --no-same-owner && chmod -R u+w "$1"
}

# run_mpi_job PREFIX SECONDS ARGUMENTS...: that installation's mpirun, with a timeout.
run_mpi_job() {
    local prefix=$1 seconds=$2
    shift 2
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        timeout --foreground --kill-after=10 "$seconds" "$prefix/bin/mpirun" "$@" </dev/null
}

# report_progress LOG: runs until the script ends, or until it is terminated.
report_progress() {
    local tick line_count
    for ((tick = 1; ; tick++)); do
        sleep 0.2
        kill -0 $$ 2>/dev/null || return 0
        ((tick % 5 == 0)) || continue
        line_count=$(wc -l <"$1")
        if [[ -t 1 ]]; then
            printf '\r\033[K    %d s, %d lines of log\r' $((tick / 5)) "$line_count"
        elif ((tick % 150 == 0)); then
            printf '    %d s, %d lines of log\n' $((tick / 5)) "$line_count"
        fi
    done
}

# In a parallel build the first error is seldom among the last lines.
print_first_errors() {
    grep -m 5 -A 3 -E '(^|: )([Ff]atal )?([Ee]rror|ERROR):|undefined reference|No rule to make' \
        "$1" || tail -n 20 "$1"
}

# run_step TITLE LOG COMMAND...: writes COMMAND's output to LOG. On failure, prints the errors and
# exits. "set -e" has no effect inside COMMAND, so a function must chain its own commands.
run_step() {
    local title=$1 log=$2 reporter_pid status=0
    shift 2
    printf '==> %s\n' "$title"
    : >"$log"
    report_progress "$log" &
    reporter_pid=$!
    ("$@") >>"$log" 2>&1 </dev/null || status=$?
    kill "$reporter_pid" 2>/dev/null || true
    wait "$reporter_pid" 2>/dev/null || true
    [[ ! -t 1 ]] || printf '\r\033[K'
    if ((status != 0)); then
        print_first_errors "$log" | sed 's/^/    /' >&2
        die "this step failed: $title. The full log is $log"
    fi
}
