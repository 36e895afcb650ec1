# shellcheck shell=bash
# Copying a staged installation (make install DESTDIR=...) to its prefix so that it can be undone.
#
# The manifest lists the files that were copied and, with a trailing slash, the directories that
# were created, parents first. Its paths are relative to the prefix, so that a copy of the prefix
# never affects the original.

manifest_name=share/cartneigh/plugin-manifest
# Replaced files are renamed, not overwritten, as running jobs have them mapped. Open MPI ignores
# files whose names do not start with "mca_".
backup_prefix=.cartneigh-previous.

# list_staged_paths STAGE PREFIX: in the manifest's format, with all directories.
list_staged_paths() {
    local type path
    find "$1" -mindepth 1 -printf '%y /%P\n' | LC_ALL=C sort -k 2 | while read -r type path; do
        [[ $type != d || $2 != "$path"/* ]] || [[ ! -d $path ]] || continue
        printf '%s%s\n' "$(realpath -ms --relative-to="$2" "$path")" "$([[ $type != d ]] || echo /)"
    done
}

# resolve_path PREFIX RELATIVE_PATH
resolve_path() {
    realpath -ms "$1/$2"
}

get_backup_path() {
    echo "${1%/*}/$backup_prefix${1##*/}"
}

# remove_listed_paths PREFIX <MANIFEST: a directory that has other files stays.
remove_listed_paths() {
    local entry path
    tac | while IFS= read -r entry; do
        path=$(resolve_path "$1" "$entry")
        if [[ $entry != */ ]]; then
            rm -f "$path" || return
        elif [[ -d $path ]]; then
            rmdir --ignore-fail-on-non-empty "$path" || return
        fi
    done
}

# begin_installation STAGE PREFIX: replaces the files of an earlier installation with those of
# STAGE. Call commit_installation or roll_back_installation next, also if this fails.
begin_installation() {
    local stage=$1 prefix=$2 entry path
    previous_entries=() created_entries=() replaced_paths=()
    [[ ! -f $prefix/$manifest_name ]] || readarray -t previous_entries <"$prefix/$manifest_name"
    install -D -m 644 /dev/null "$stage$prefix/$manifest_name" || return
    readarray -t staged_entries < <(list_staged_paths "$stage" "$prefix")

    for entry in "${previous_entries[@]}" "${staged_entries[@]}"; do
        path=$(resolve_path "$prefix" "$entry")
        if [[ $entry != */ && (-e $path || -L $path) ]]; then
            mv -T "$path" "$(get_backup_path "$path")" && replaced_paths+=("$path") || return
        fi
    done
    for entry in "${staged_entries[@]}"; do
        path=$(resolve_path "$prefix" "$entry")
        if [[ $entry != */ ]]; then
            created_entries+=("$entry")
            cp --no-dereference --preserve=mode "$stage$path" "$path" || return
        elif [[ ! -d $path ]]; then
            created_entries+=("$entry")
            mkdir "$path" || return
        fi
    done
    # The directories of earlier installations still have to be removed in the end.
    printf '%s\n' "${previous_entries[@]}" | sed -n '\,/$,p' >"$prefix/$manifest_name" &&
        printf '%s\n' "${created_entries[@]}" >>"$prefix/$manifest_name"
}

commit_installation() {
    local path
    for path in "${replaced_paths[@]}"; do
        rm -f "$(get_backup_path "$path")"
    done
}

# roll_back_installation PREFIX
roll_back_installation() {
    local path
    ((${#created_entries[@]} == 0)) ||
        printf '%s\n' "${created_entries[@]}" | remove_listed_paths "$1"
    for path in "${replaced_paths[@]}"; do
        mv -T "$(get_backup_path "$path")" "$path"
    done
}

# remove_installation PREFIX
remove_installation() {
    local entries
    entries=$(<"$1/$manifest_name") && remove_listed_paths "$1" <<<"$entries"
}
