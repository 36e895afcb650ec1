# shellcheck shell=bash disable=SC2034  # each script takes the lists that it needs
# Installing what the scripts need: Debian or Ubuntu packages, and Python tools in the cache.

build_packages=(autoconf automake build-essential bzip2 ca-certificates curl flex gfortran
    libevent-dev libhwloc-dev libtool patch perl pkg-config python3 xz-utils zlib1g-dev)
test_packages=(environment-modules graphviz groff-base iproute2 libfabric-dev libsimgrid-dev
    libucx-dev procps util-linux)
lint_packages=(libsimgrid-dev shellcheck)
python=python$(<"$root/.python-version")
venv=$cache/venv

is_installed() {
    # shellcheck disable=SC2016  # dpkg-query expands it
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null) == installed* ]]
}

# install_with_apt [sudo]: installs $missing, even if one apt source is unreachable.
install_with_apt() {
    "$@" apt-get update || true
    "$@" env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        "${missing[@]}"
}

# install_packages NAME...: elsewhere than on Debian and Ubuntu this is left to the user.
install_packages() {
    local package missing=() as_root=()
    command -v dpkg-query >/dev/null || return 0
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        sudo --non-interactive true 2>/dev/null ||
            die "some packages are missing. Install them, then run this again:
    sudo apt-get update && sudo apt-get install ${missing[*]}"
        as_root=(sudo --non-interactive)
    fi
    mkdir -p "$cache"
    run_step "Installing ${missing[*]}" "$cache/packages.log" install_with_apt "${as_root[@]}"
}

create_venv() {
    "$python" -m venv --clear "$venv" &&
        "$venv/bin/python3" -m pip install --requirement "$root/contrib/requirements.txt"
}

# Puts our Python, pytest, mpi4py and the linters first on PATH.
use_python_tools() {
    local id
    id="$python $(hash_stdin <"$root/contrib/requirements.txt")"
    if ! has_stamp "$venv/requirements" "$id" || [[ ! -x $venv/bin/python3 ]]; then
        command -v "$python" >/dev/null || die "the tests and linters need $python on PATH"
        mkdir -p "$cache"
        run_step "Installing Python tools in $venv" "$cache/venv.log" create_venv
        echo "$id" >"$venv/requirements"
    fi
    export PATH=$venv/bin:$PATH
}
