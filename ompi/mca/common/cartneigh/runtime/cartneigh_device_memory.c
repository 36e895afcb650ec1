/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/runtime/cartneigh_device_memory.h"

#include "ompi/mca/coll/base/coll_tags.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_compat_help.h"
#include "ompi/mca/common/cartneigh/runtime/cartneigh_pml.h"
#include "ompi/runtime/ompi_rte.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
    const char *soname;
    bool has_cpu_mappings; /**< the driver may map device memory with read permission */
} ucx_module_t;

static const ucx_module_t ucx_gpu_modules[] = {{"libuct_rocm.so.0", true},
                                               {"libuct_ze.so.0", true},
                                               {"libuct_gaudi.so.0", true},
                                               {"libuct_cuda.so.0", false}};

/* UCX is not a build dependency, so this declares ucs_memtype_cache_lookup() as of UCX 1.12. */
typedef int8_t memtype_lookup_fn_t(const void *address, size_t byte_count, void *memory_info);
enum { UCX_ERR_NO_ELEM = -12, UCX_MEMORY_INFO_MAX_BYTES = 256 };

static const ucx_module_t *ucx_module; /* NULL unless only UCX detects device memory */
static void *ucx_module_handle;
static memtype_lookup_fn_t *lookup_memtype;
static cartneigh_loopback_t loopback;
static opal_mutex_t loopback_lock = OPAL_MUTEX_STATIC_INIT;

/** @param[out] handle  If there is a loaded module, its handle, which the caller must close. */
static const ucx_module_t *find_ucx_gpu_module(void **handle)
{
    for (size_t i = 0; i < sizeof(ucx_gpu_modules) / sizeof(ucx_gpu_modules[0]); i++) {
        if (NULL != (*handle = dlopen(ucx_gpu_modules[i].soname, RTLD_LAZY | RTLD_NOLOAD))) {
            return &ucx_gpu_modules[i];
        }
    }
    return NULL;
}

bool cartneigh_device_memory_is_expected(void)
{
    void *handle;

    if (NULL == find_ucx_gpu_module(&handle)) {
        return cartneigh_has_accelerator_component();
    }
    dlclose(handle);
    return true;
}

bool cartneigh_device_memory_init(void)
{
    if (cartneigh_has_accelerator_component()) {
        return true;
    }
    if (cartneigh_is_pml("ucx") && NULL != (ucx_module = find_ucx_gpu_module(&ucx_module_handle))) {
        /* Before the cache became global, the function had other parameters. */
        lookup_memtype
            = NULL == dlsym(ucx_module_handle, "ucs_memtype_cache_global_instance")
                  ? NULL
                  : (memtype_lookup_fn_t *) dlsym(ucx_module_handle, "ucs_memtype_cache_lookup");
        cartneigh_init_loopback(&loopback);
    }
    return NULL != ucx_module;
}

void cartneigh_device_memory_fini(void)
{
    if (NULL != ucx_module) {
        dlclose(ucx_module_handle);
        ucx_module = NULL;
    }
}

/**
 * rt_sigprocmask reads the signal set before it rejects the invalid first argument, and fails with
 * EFAULT if that read faults. It is several times faster than process_vm_readv().
 */
static bool is_readable(const void *address)
{
    enum { INVALID_OPERATION = -1, KERNEL_SIGSET_BYTES = NSIG / 8 };
    const uintptr_t aligned_address = (uintptr_t) address & ~(uintptr_t) (KERNEL_SIGSET_BYTES - 1);
    return 0
               != syscall(SYS_rt_sigprocmask, INVALID_OPERATION, aligned_address, NULL,
                          (size_t) KERNEL_SIGSET_BYTES)
           && EINVAL == errno;
}

/**
 * process_vm_readv() also fails on readable I/O mappings. If the call is forbidden, the result is
 * false, which is safe: the PML can copy host memory too.
 */
static bool is_system_ram(const void *address)
{
    char byte;
    const struct iovec destination = {&byte, 1}, source = {(void *) address, 1};
    return 1 == syscall(SYS_process_vm_readv, getpid(), &destination, 1UL, &source, 1UL, 0UL);
}

static bool is_ucx_device_address(const void *address)
{
    /*
     * UCX itself treats a cache miss as host memory. A hit is not conclusive, because UCX enters
     * all inaccessible mappings that predate the cache. With UCX_MEMTYPE_CACHE=n, the lookup
     * reports neither a hit nor a miss.
     */
    alignas(max_align_t) char memory_info[UCX_MEMORY_INFO_MAX_BYTES];
    if (NULL != lookup_memtype && UCX_ERR_NO_ELEM == lookup_memtype(address, 1, memory_info)) {
        return false;
    }
    return !(ucx_module->has_cpu_mappings ? is_system_ram(address) : is_readable(address));
}

bool cartneigh_is_device_address(const void *address)
{
    return NULL != ucx_module ? is_ucx_device_address(address)
                              : cartneigh_is_accelerator_address(address);
}

/** ompi_request_wait() must not be called from a progress callback. Frees `request`. */
static int poll_until_complete(ompi_request_t *request)
{
    while (!REQUEST_COMPLETE(request)) {
        opal_progress();
    }
    opal_atomic_rmb();
    const int rc = cartneigh_request_get_status(request)->MPI_ERROR;
    ompi_request_free(&request);
    return rc;
}

static int copy_through_pml(void *destination, const void *source, size_t byte_count)
{
    enum { SELF_RANK = 0, TAG = MCA_COLL_BASE_TAG_BCAST };
    ompi_request_t *receive_request, *send_request;

    /* Messages match in posting order, so concurrent copies must post their pairs atomically. */
    OPAL_THREAD_LOCK(&loopback_lock);
    int rc = cartneigh_pml.pml_irecv(destination, byte_count, MPI_BYTE, SELF_RANK, TAG,
                                     &loopback.comm, &receive_request);
    if (OMPI_SUCCESS == rc) {
        rc = cartneigh_pml.pml_isend(source, byte_count, MPI_BYTE, SELF_RANK, TAG,
                                     MCA_PML_BASE_SEND_STANDARD, &loopback.comm, &send_request);
    }
    OPAL_THREAD_UNLOCK(&loopback_lock);
    if (OMPI_SUCCESS == rc) {
        rc = poll_until_complete(send_request);
    }
    if (OMPI_SUCCESS == rc) {
        rc = poll_until_complete(receive_request);
    }
    return rc;
}

void cartneigh_copy_device_memory(void *destination, const void *source, size_t byte_count)
{
    const int rc = NULL != ucx_module
                       ? copy_through_pml(destination, source, byte_count)
                       : cartneigh_copy_accelerator_memory(destination, source, byte_count);
    if (OMPI_SUCCESS != rc) {
        cartneigh_show_help("device copy failed", source, destination, byte_count, rc);
        ompi_rte_abort(1, NULL);
    }
}
