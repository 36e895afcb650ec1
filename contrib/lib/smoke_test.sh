# shellcheck shell=bash
# install-plugin's test of the plugin in $prefix, whose files are also in $stage.

# Prints the NAME=VALUE lines that make Open MPI load the plugin from a prefix that is not its own.
# config/modulefile.in explains them.
list_plugin_environment() {
    [[ $prefix != "$ompi_prefix" ]] || return 0
    echo "OMPI_MCA_mca_base_component_path=$prefix/components:SYSTEM_DEFAULT:USER_DEFAULT"
    echo "PMIX_MCA_mca_base_component_path=$prefix/share/cartneigh/empty"
}

check_components_load() {
    local listing component
    listing=$("$ompi_info" --parsable) || return
    for component in $(find "$stage" -name 'mca_*.so' -printf '%f\n' |
        sed -E 's/^mca_([^_]+)_(.*)\.so$/\1:\2/'); do
        if [[ $listing != *"mca:$component:"* ]]; then
            echo "error: ompi_info does not list the component ${component/://}"
            return 1
        fi
    done
}

# check_collective COMPONENT OPERATION: the results must be right, and COMPONENT must report calls.
check_collective() {
    local output status=0
    output=$(timeout --kill-after=10 120 "${launcher[@]}" "$prefix/bin/cartneigh-bench" --op "$2" \
        --size 8,64K --warmup 8 --time 0.01 --batches 1 2>&1) || status=$?
    echo "$output"
    if ((status != 0)); then
        echo "error: cartneigh-bench --op $2 failed with exit status $status"
        return 1
    elif [[ $output != *"$1: \""* ]]; then
        echo "error: coll/$1 served no call of cartneigh-bench --op $2"
        return 1
    fi
}

# Runs on one node without a network, so that it works on a login node.
run_smoke_test() {
    local assignment launcher=()
    # It may name another installation of the plugin.
    unset OMPI_MCA_mca_base_component_path
    for assignment in $(list_plugin_environment); do
        export "${assignment?}"
    done
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_pml=ob1 \
        OMPI_MCA_btl=self,sm OMPI_MCA_coll=^hcoll,ucc OMPI_MCA_mpi_yield_when_idle=1 \
        OMPI_MCA_coll_cartneigh_report=1 OMPI_MCA_mca_base_component_show_load_errors=coll,topo
    check_components_load || return
    # An installation for srun alone has no mpirun. On one rank nodeaware serves nothing.
    if [[ -x $ompi_bin_directory/mpirun ]]; then
        launcher=("$ompi_bin_directory/mpirun" -n 2 --map-by slot:oversubscribe --bind-to none)
        check_collective nodeaware allreduce || return
    fi
    check_collective cartneigh alltoallv
}
