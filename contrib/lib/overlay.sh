# shellcheck shell=bash
# Copying our components into Open MPI's tree. Files are compared by content, so that
# make rebuilds only what changed, whichever checkout copied them last.

# Lists our sources, without the outputs of an in-tree plugin build.
list_overlay_files() {
    run_in_directory "$root" find ompi opal -path ompi/tools -prune -o -type f \
        \( -name '*.[ch]' -o -name '*.txt' -o -name '*.m4' -o -name Makefile.am \) -print |
        LC_ALL=C sort
}

# Lists the directories of our components, such as ompi/mca/coll/cartneigh.
list_overlay_components() {
    list_overlay_files | sed -n '\,/mca/,s,/Makefile\.am$,,p'
}

# Changes when autogen.pl and configure would generate different files.
get_overlay_layout_id() {
    {
        list_overlay_components
        list_overlay_files | sed -n '/\.m4$/p' | run_in_directory "$root" xargs -r -d '\n' sha256sum
    } | hash_stdin
}

get_overlay_id() {
    list_overlay_files | run_in_directory "$root" xargs -d '\n' sha256sum | hash_stdin
}

# copy_overlay TREE
copy_overlay() {
    local tree=$1 manifest=$1/.cartneigh-files file
    touch "$manifest" || return
    while IFS= read -r file; do
        [[ -e $root/$file ]] || rm -f "$tree/$file"
    done <"$manifest"
    list_overlay_files >"$manifest" || return
    while IFS= read -r file; do
        cmp -s "$root/$file" "$tree/$file" && continue
        install -D -m 644 "$root/$file" "$tree/$file" || return
        # Make does not relink a library if the only change is a removed source file.
        [[ $file != */Makefile.am ]] || rm -f "$tree/${file%/*}"/*.la
    done <"$manifest"
}
