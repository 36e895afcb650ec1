# shellcheck shell=bash
# Selecting, applying and reverting contrib/patches. Each patch names the Open MPI releases that
# need it in a header line: "Releases: 5.0.7 to 5.0.10" or "Releases: 5.0.7 and later".

patch_directory=$root/contrib/patches
# Every patch was checked against its releases up to this one.
last_verified_release=5.0.11

get_patches_id() {
    cat "$patch_directory"/*.patch | hash_stdin
}

# select_patches RELEASE: prints the paths of the patches that RELEASE needs.
select_patches() {
    local release=$1 file pattern='^Releases: ([0-9.]+) (to ([0-9.]+)|and later)$'
    for file in "$patch_directory"/*.patch; do
        if [[ ! $(grep -m 1 '^Releases:' "$file") =~ $pattern ]]; then
            echo "error: ${file##*/} needs a line \"Releases: FIRST to LAST\" or" \
                "\"Releases: FIRST and later\"" >&2
            return 1
        fi
        if are_versions_sorted "${BASH_REMATCH[1]}" "$release" "${BASH_REMATCH[3]:-$release}"; then
            echo "$file"
        fi
    done
}

# run_patch TREE FILE [OPTION...]: without fuzz, which could put a hunk into the wrong function.
run_patch() {
    patch --directory "$1" -p1 --force --fuzz 0 "${@:3}" <"$2"
}

# revert_patches TREE: uses the copies that apply_patches made, as ours may have changed since.
revert_patches() {
    local state_directory=$1/.cartneigh-patches index
    local applied=("$state_directory"/*.patch)
    rm -f "$state_directory/id" "$state_directory/warnings"
    [[ -e ${applied[0]} ]] || return 0
    for ((index = ${#applied[@]} - 1; index >= 0; index--)); do
        run_patch "$1" "${applied[index]}" --reverse && rm "${applied[index]}" || return
    done
}

# apply_patches TREE: a patch that does not apply is an error up to last_verified_release. A later
# release may have fixed the bug, so there the patch is skipped with a warning.
apply_patches() {
    local tree=$1 state_directory=$1/.cartneigh-patches release selected file
    has_stamp "$state_directory/id" "$(get_patches_id)" && return
    release=$(get_release "$tree") && selected=$(select_patches "$release") &&
        revert_patches "$tree" && mkdir -p "$state_directory" || return
    while IFS= read -r file; do
        [[ -n $file ]] || continue
        if run_patch "$tree" "$file" --dry-run; then
            run_patch "$tree" "$file" && cp "$file" "$state_directory/" || return
        elif are_versions_sorted "$release" "$last_verified_release"; then
            echo "error: ${file##*/} does not apply to this source of Open MPI $release"
            return 1
        else
            echo "warning: skipped ${file##*/}, which does not apply to Open MPI $release." \
                "That release may still have the bug: see docs/installing.md." \
                >>"$state_directory/warnings"
        fi
    done <<<"$selected"
    get_patches_id >"$state_directory/id"
}

# print_patch_warnings TREE
print_patch_warnings() {
    [[ ! -f $1/.cartneigh-patches/warnings ]] || cat "$1/.cartneigh-patches/warnings" >&2
}
