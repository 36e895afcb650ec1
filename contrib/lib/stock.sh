# shellcheck shell=bash
# Deriving an unpatched Open MPI from the built custom tree. Configuring again would recompile
# nearly everything. Instead a temporary copy of the tree is stripped of our patches and
# components, relinked for the other prefix and installed. The makefiles contain the tree's path,
# so the copy must have that path, and the original is renamed to TREE.saved meanwhile.
#
# The custom prefix stays in what is not recompiled: the configure line that ompi_info shows, and
# the default paths of the debugger library and of PRRTE's parameter sets. Likewise ompi_info
# still names our extension.

# restore_tree TREE: renames TREE.saved back to TREE, also after an interrupted run.
restore_tree() {
    if [[ -d $1.saved ]]; then
        rm -rf "$1" && mv "$1.saved" "$1"
    fi
}

# remove_component TREE DIRECTORY: undoes configure's output for, e.g., ompi/mca/coll/cartneigh.
# The directory stays: without its configure.m4, make would run configure again.
remove_component() {
    local tree=$1 project framework name
    IFS=/ read -r project _ framework name <<<"$2"
    sed -i -E "/^MCA_/s, mca/$framework/$name(/[^ ]*)?( |\$), ,g" "$tree/$project/Makefile" ||
        return
    if [[ $framework != common ]]; then
        sed -i "/mca_${framework}_${name}_component/d" \
            "$tree/$project/mca/$framework/base/static-components.h" || return
    fi
}

# remove_extension TREE: likewise for mpiext/cartneigh.
remove_extension() {
    local fortran=$1/ompi/mpi/fortran
    sed -i -E '/^OMPI_MPIEXT_/s, [^ ]*mpiext/cartneigh[^ ]*,,g' \
        "$1/ompi/Makefile" "$fortran"/*/Makefile &&
        sed -i '/cartneigh/Id' "$1"/ompi/include/mpi{,f}-ext.h "$fortran"/mpiext-*/*-ext-module.F90
}

# change_prefix TREE OLD NEW: edits the files that "make prefix=NEW" does not update, and
# removes the libraries, which contain their run-time search path.
change_prefix() {
    find "$1" \( -name '*install_dirs.h' -o -name '*.pc' \) \
        -exec sed -i -E "s|([\"=])${2//[.+]/.}|\1$3|" {} + &&
        find "$1" -name '*.la' -type f -exec grep -q "^libdir='/" {} \; -delete
}

check_unmodified() {
    local names
    names=$(list_overlay_components | sed 's,.*/,,' | sort -u)
    if find "$1" \( -name 'libmpi.so*' -o -name 'libopen-pal.so*' \) -type f \
        -exec nm {} + | grep -v : | grep -F "$names"; then
        echo "error: our components are still in the libraries of $1"
        return 1
    fi
}

build_stock_in_copy() {
    local tree=$1 old_prefix=$2 new_prefix=$3 component
    revert_patches "$tree" && remove_extension "$tree" || return
    for component in $(list_overlay_components); do
        remove_component "$tree" "$component" || return
    done
    change_prefix "$tree" "$old_prefix" "$new_prefix" &&
        make -C "$tree" -j "$jobs" prefix="$new_prefix" &&
        make -C "$tree" -j "$jobs" prefix="$new_prefix" install &&
        check_unmodified "$new_prefix"
}

# install_stock TREE CUSTOM_PREFIX STOCK_PREFIX
install_stock() {
    local status=0
    mv "$1" "$1.saved" && cp -a "$1.saved" "$1" && build_stock_in_copy "$@" || status=$?
    restore_tree "$1" && return "$status"
}
