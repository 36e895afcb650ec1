# shellcheck shell=bash
# Checked downloads, and getting, identifying and unpacking Open MPI's source.

pinned_version=5.0.11
debian_suite=trixie
# Debian repacks the release, hence another checksum.
debian_name=openmpi_5.0.7.orig.tar.xz
downloads=$cache/downloads
declare -A tarball_sha256
while read -r sha256 name; do
    tarball_sha256[$name]=$sha256
done <"$root/contrib/lib/openmpi.sha256"

# select_releases RELEASE...: sets the download's URL, which is that of the first, and the accepted
# tarballs, most preferred first.
select_releases() {
    local release
    upstream_name=openmpi-$1.tar.bz2
    upstream_url=https://download.open-mpi.org/release/open-mpi/v${1%.*}/$upstream_name
    upstream_url=${CARTNEIGH_OPENMPI_URL-$upstream_url}
    tarball_names=()
    for release in "$@"; do
        [[ $debian_name != "openmpi_$release".* ]] || tarball_names+=("$debian_name")
        tarball_names+=("openmpi-$release.tar.bz2")
    done
}

select_releases "$pinned_version" 5.0.7

has_sha256() {
    [[ -f $1 && $(sha256sum <"$1") == "$2  -" ]]
}

# verify_and_cache_download FILE SHA256
verify_and_cache_download() {
    if ! has_sha256 "$1" "$2"; then
        echo "error: ${1##*/} is missing or does not have the SHA-256 $2"
        return 1
    fi
    mv "$1" "$downloads/"
}

# download_upstream TEMP_DIRECTORY: a mirror may serve any of tarball_names.
download_upstream() {
    local file=$1/tarball name
    [[ -n $upstream_url ]] &&
        curl --fail --location --silent --show-error --connect-timeout 20 --speed-limit 1000 \
            --speed-time 60 --output "$file" --url "$upstream_url" || return
    for name in "${tarball_names[@]}"; do
        if has_sha256 "$file" "${tarball_sha256[$name]}"; then
            mv "$file" "$downloads/$name"
            return
        fi
    done
    echo "error: $upstream_url has the SHA-256 of none of ${tarball_names[*]}"
    return 1
}

list_debian_mirrors() {
    # shellcheck disable=SC2016  # apt expands it
    apt-get indextargets --no-release-info --format '$(REPO_URI)' |
        grep -E '/debian(\.list)?/?$' | sort -u
}

# download_debian TEMP_DIRECTORY TARBALL SHA256: from the source package that TARBALL is named
# after. A private source list and state directory leave the system's apt unmodified, and need no
# root.
download_debian() {
    local temp_directory=$1 name=$2 sha256=$3 mirror
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    local apt=(apt-get -o "Dir::Etc::SourceList=$temp_directory/sources.list"
        -o Dir::Etc::SourceParts=- -o "Dir::State::Lists=$temp_directory/lists"
        -o "Dir::Cache=$temp_directory/cache")
    mkdir -p "$temp_directory/lists/partial" "$temp_directory/cache"
    for mirror in $(list_debian_mirrors); do
        echo "deb-src [signed-by=$keyring] $mirror $debian_suite main" \
            >"$temp_directory/sources.list"
        "${apt[@]}" update &&
            run_in_directory "$temp_directory" "${apt[@]}" source --download-only "${name%%_*}" &&
            verify_and_cache_download "$temp_directory/$name" "$sha256" && return
    done
    return 1
}

# run_with_temp_directory DOWNLOADER [ARGUMENTS...]: passes the directory as the first argument.
run_with_temp_directory() {
    local temp_directory status=0
    temp_directory=$(mktemp -d "$downloads/partial.XXXXXX") || return
    "$1" "$temp_directory" "${@:2}" || status=$?
    rm -rf "$temp_directory"
    return "$status"
}

download_openmpi() {
    run_with_temp_directory download_upstream && return
    if [[ ${tarball_names[*]} == *"$debian_name"* ]]; then
        run_with_temp_directory download_debian "$debian_name" "${tarball_sha256[$debian_name]}" &&
            return
    fi
    echo "error: cannot download ${tarball_names[*]}." \
        "Get $upstream_name another way and pass it as --source."
    return 1
}

# Prints the path of a downloaded tarball with a valid checksum, or fails.
find_cached_tarball() {
    local name
    for name in "${tarball_names[@]}"; do
        if has_sha256 "$downloads/$name" "${tarball_sha256[$name]}"; then
            echo "$downloads/$name"
            return
        fi
    done
    return 1
}

# Sets source_path, unless it is set, to a tarball from the cache or else from a download.
find_or_download_source() {
    if [[ -z $source_path ]] && ! source_path=$(find_cached_tarball); then
        mkdir -p "$downloads"
        run_step "Downloading Open MPI" "$downloads/download.log" download_openmpi
        source_path=$(find_cached_tarball)
    fi
}

# get_source_id TARBALL_OR_DIR: changes when the source does.
get_source_id() {
    if [[ -d $1 ]]; then
        find "$1/" -name .git -prune -o -type f -printf '%P %s %T@\n' | LC_ALL=C sort | hash_stdin
    else
        hash_stdin <"$1"
    fi
}

# get_release TREE: prints, for example, 5.0.12 for that release or a candidate for it.
get_release() {
    sed -En 's/^(major|minor|release)=//p' "$1/VERSION" | paste -sd.
}

# are_versions_sorted VERSION...: whether no version is newer than the next.
are_versions_sorted() {
    printf '%s\n' "$@" | sort --version-sort --check=quiet
}

check_source_tree() {
    local version
    if [[ ! -f $1/VERSION || ! -f $1/autogen.pl || ! -d $1/ompi/mca ]]; then
        echo "error: this is not Open MPI's source"
        return 1
    fi
    version=$(get_release "$1")
    if [[ ! $version =~ ^5\.0\.([7-9]|[1-9][0-9]+)$ ]]; then
        echo "error: this is Open MPI $version, but cartneigh needs 5.0.7 or a later 5.0 release"
        return 1
    fi
    if [[ -e $1/config.status ]]; then
        echo "error: this tree is already configured; give a clean tree or a tarball"
        return 1
    fi
}

# apply_gcc16_workaround TREE: up to 5.0.10, mca_part_persist_start is always_inline, which GCC 16
# rejects because the function is recursive (Open MPI issue 13847). This is not among our patches,
# as the stock build needs it too.
apply_gcc16_workaround() {
    are_versions_sorted "$(get_release "$1")" 5.0.10 || return 0
    sed -i -z \
        's/__opal_attribute_always_inline__ \(static inline int\nmca_part_persist_start\)/\1/' \
        "$1/ompi/mca/part/persist/part_persist.h"
}

# copy_source TARBALL_OR_DIR DEST: replaces DEST with a writable copy.
copy_source() {
    rm -rf "$2" && mkdir -p "$2" || return
    if [[ -d $1 ]]; then
        cp -R --preserve=mode,timestamps "$1/." "$2" && chmod -R u+w "$2"
    else
        tar --extract --file "$1" --directory "$2" --strip-components=1 --no-same-owner
    fi
}

# unpack_source TARBALL_OR_DIR DEST: replaces DEST with a writable copy that compiles.
unpack_source() {
    [[ ! -d $1 ]] || check_source_tree "$1" || return
    copy_source "$1" "$2" && check_source_tree "$2" && apply_gcc16_workaround "$2"
}
