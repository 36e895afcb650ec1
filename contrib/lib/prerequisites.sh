# shellcheck shell=bash
# What build-openmpi and install-plugin verify before they build.

# check_tools PROGRAM...
check_tools() {
    local tool missing=()
    for tool in "$@"; do
        command -v "$tool" >/dev/null || missing+=("$tool")
    done
    ((${#missing[@]} == 0)) ||
        die "missing programs: ${missing[*]}. docs/installing.md lists the packages."
}

# is_plain_path PATH: whether autoconf and libtool can handle it.
is_plain_path() {
    [[ $1 =~ ^[[:alnum:]/._+-]+$ ]]
}

# check_directory DESCRIPTION DIRECTORY [ADVICE]: it must be writable, or possible to create.
check_directory() {
    local existing=$2
    is_plain_path "$2" ||
        die "Open MPI cannot build with $1 \"$2\": use only letters, digits and / . _ + -"
    [[ -z $source_path || $(realpath -m -- "$2")/ != "$(realpath -- "$source_path")"/* ]] ||
        die "$1 \"$2\" is inside --source, which is never written to"
    while [[ ! -e $existing ]]; do
        existing=$(dirname "$existing")
    done
    [[ -d $existing && -w $existing ]] || die "cannot write to $1 \"$2\"${3:+. $3}"
}

# lock_directory DIRECTORY: until the script exits.
lock_directory() {
    exec 9>"$1/lock"
    if ! flock --nonblock 9; then
        echo "==> Waiting for another build in $1"
        flock 9
    fi
}
