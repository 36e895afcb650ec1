/*
 * smsc/mock, a stand-in for XPMEM. It reads and writes with process_vm_readv and process_vm_writev.
 *
 * What the main thread takes from glibc's malloc after MPI_Init lives in a memfd, and is really
 * mapped. For any other range (stack, static data, a sanitizer's heap) a mapping is a snapshot,
 * whose modified bytes are written back by the unmap call. A child of fork() shares the memfd.
 *
 * MOCK_SMSC_REGISTRATION=1 makes it a stand-in for KNEM instead: it cannot map, and each copy must
 * lie in a registered range. MOCK_SMSC_PUT_ONLY=1 disables btl/sm's get, which no parameter can.
 *
 * The close function prints the call counts, and aborts unless all calls were paired.
 */

#include "opal_config.h"

#include "opal/mca/btl/btl.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/mca/rcache/rcache.h"
#include "opal/mca/smsc/base/base.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define REQUIRE(condition) ((condition) ? (void) 0 : abort_process(#condition))

/* The functions of glibc, also if another library replaces malloc. */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_realloc(void *block, size_t size) __asm__("__libc_realloc");

[[gnu::weak]] extern mca_btl_base_module_t mca_btl_sm;

static constexpr size_t heap_size = 1 << 30;
static const char modex_key[] = "smsc.mock";

struct heap {
    pid_t pid;
    int fd;
    char *base;
};

struct endpoint {
    mca_smsc_endpoint_t super;
    struct heap heap;
    char *heap_mapping;
    atomic_long open_mapping_count;
};

struct range {
    char *address;
    size_t size;
};

struct mapping {
    struct endpoint *endpoint;
    struct range range;
    char *snapshot; /* followed by an unmodified copy; NULL in the heap */
};

static struct heap own_heap;
static atomic_long map_count, snapshot_count, copy_count, registration_count, unpaired_count;

[[noreturn]] static void abort_process(const char *condition)
{
    fprintf(stderr, "smsc/mock: expected %s\n", condition);
    abort();
}

static bool contains(struct range range, const char *address, size_t size)
{
    const size_t offset = (uintptr_t) address - (uintptr_t) range.address;
    return offset <= range.size && size <= range.size - offset;
}

/* Replace the unused top of the brk heap by a memfd. Nothing that is in use gets remapped. */
static void share_heap(void)
{
    const size_t page_size = sysconf(_SC_PAGESIZE);
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    mallopt(M_PERTURB, 0); /* which would write the whole block */
    char *block = libc_malloc(heap_size + 2 * page_size);
    REQUIRE(NULL != block);
    const size_t padding = page_size - (uintptr_t) block % page_size;
    own_heap = (struct heap) {getpid(), memfd_create("smsc-mock", MFD_CLOEXEC), block + padding};
    REQUIRE(0 == ftruncate(own_heap.fd, heap_size));
    REQUIRE(MAP_FAILED
            != mmap(own_heap.base, heap_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                    own_heap.fd, 0));
    /* Keep the padding and all earlier free blocks, so that new blocks start in the memfd. */
    REQUIRE(block == libc_realloc(block, padding));
    while (!contains((struct range) {own_heap.base, heap_size}, libc_malloc(256), 256)) {
    }
    const char *perturb_byte = getenv("MALLOC_PERTURB_");
    mallopt(M_PERTURB, NULL == perturb_byte ? 0 : (int) strtol(perturb_byte, NULL, 10));
}

static mca_smsc_endpoint_t *get_endpoint(opal_proc_t *proc)
{
    if (NULL != getenv("MOCK_SMSC_PUT_ONLY")) {
        mca_btl_sm.btl_flags &= ~MCA_BTL_FLAGS_GET;
    }
    int rc;
    void *heap;
    size_t size;
    OPAL_MODEX_RECV_STRING_IMMEDIATE(rc, modex_key, &proc->proc_name, &heap, &size);
    if (PMIX_SUCCESS != rc) {
        return NULL;
    }
    struct endpoint *endpoint = calloc(1, sizeof(*endpoint));
    REQUIRE(NULL != endpoint && sizeof(endpoint->heap) == size);
    endpoint->super.proc = proc;
    memcpy(&endpoint->heap, heap, size);
    free(heap);
    char path[64];
    snprintf(path, sizeof(path), "/proc/%d/fd/%d", endpoint->heap.pid, endpoint->heap.fd);
    FILE *file = fopen(path, "r+");
    REQUIRE(NULL != file);
    endpoint->heap_mapping
        = mmap(NULL, heap_size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    REQUIRE(MAP_FAILED != endpoint->heap_mapping);
    fclose(file);
    unpaired_count++;
    return &endpoint->super;
}

static void return_endpoint(mca_smsc_endpoint_t *base_endpoint)
{
    struct endpoint *endpoint = (struct endpoint *) base_endpoint;
    REQUIRE(0 == endpoint->open_mapping_count);
    munmap(endpoint->heap_mapping, heap_size);
    free(endpoint);
    unpaired_count--;
}

static void transfer_bytes(typeof(process_vm_readv) *transfer, const struct endpoint *endpoint,
                           void *local, void *remote, size_t size)
{
    const struct iovec local_vector = {local, size}, remote_vector = {remote, size};
    REQUIRE((ssize_t) size == transfer(endpoint->heap.pid, &local_vector, 1, &remote_vector, 1, 0));
}

static bool requires_registration(void)
{
    return NULL != getenv("MOCK_SMSC_REGISTRATION");
}

static void count_copy(const void *remote, size_t size, const void *registration)
{
    if (requires_registration()) {
        struct range range; /* ob1 does not align the registration */
        memcpy(&range, registration, sizeof(range));
        REQUIRE(contains(range, remote, size));
    }
    copy_count++;
}

static int copy_to(mca_smsc_endpoint_t *endpoint, void *local, void *remote, size_t size,
                   void *registration)
{
    count_copy(remote, size, registration);
    transfer_bytes(process_vm_writev, (struct endpoint *) endpoint, local, remote, size);
    return OPAL_SUCCESS;
}

static int copy_from(mca_smsc_endpoint_t *endpoint, void *local, void *remote, size_t size,
                     void *registration)
{
    count_copy(remote, size, registration);
    transfer_bytes(process_vm_readv, (struct endpoint *) endpoint, local, remote, size);
    return OPAL_SUCCESS;
}

static void *map_peer_region(mca_smsc_endpoint_t *base_endpoint, uint64_t flags, void *remote,
                             size_t size, void **local)
{
    struct endpoint *endpoint = (struct endpoint *) base_endpoint;
    struct mapping *mapping = malloc(sizeof(*mapping));
    /* btl/sm passes that flag from Open MPI 6.0 on. */
    REQUIRE(NULL != mapping && 0 == (flags & ~(uint64_t) MCA_RCACHE_FLAGS_PERSIST)
            && !requires_registration());
    *mapping = (struct mapping) {endpoint, {remote, size}, NULL};
    if (contains((struct range) {endpoint->heap.base, heap_size}, remote, size)) {
        *local = endpoint->heap_mapping + ((char *) remote - endpoint->heap.base);
    } else {
        *local = mapping->snapshot = malloc(2 * size);
        REQUIRE(NULL != mapping->snapshot);
        transfer_bytes(process_vm_readv, endpoint, mapping->snapshot, remote, size);
        memcpy(mapping->snapshot + size, mapping->snapshot, size);
        snapshot_count++;
    }
    endpoint->open_mapping_count++;
    map_count++;
    unpaired_count++;
    return mapping;
}

static void write_modified_bytes(const struct mapping *mapping)
{
    const size_t size = mapping->range.size;
    for (size_t begin = 0, end = 0; begin < size; begin = ++end) {
        while (end < size && mapping->snapshot[end] != mapping->snapshot[size + end]) {
            end++;
        }
        if (end > begin) {
            transfer_bytes(process_vm_writev, mapping->endpoint, mapping->snapshot + begin,
                           mapping->range.address + begin, end - begin);
        }
    }
}

static void unmap_peer_region(void *context)
{
    struct mapping *mapping = context;
    if (NULL != mapping->snapshot) {
        write_modified_bytes(mapping);
    }
    REQUIRE(mapping->endpoint->open_mapping_count-- > 0);
    unpaired_count--;
    free(mapping->snapshot);
    free(mapping);
}

static void *register_region(void *address, size_t size)
{
    struct range *range = malloc(sizeof(*range));
    REQUIRE(NULL != range && requires_registration());
    *range = (struct range) {address, size};
    registration_count++;
    unpaired_count++;
    return range;
}

static void deregister_region(void *registration)
{
    free(registration);
    unpaired_count--;
}

static int query_component(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    share_heap();
    int rc;
    OPAL_MODEX_SEND_STRING(rc, PMIX_LOCAL, modex_key, &own_heap, sizeof(own_heap));
    return rc;
}

static mca_smsc_module_t *enable_component(void)
{
    static mca_smsc_module_t module = {.registration_data_size = sizeof(struct range),
                                       .get_endpoint = get_endpoint,
                                       .return_endpoint = return_endpoint,
                                       .copy_to = copy_to,
                                       .copy_from = copy_from,
                                       .map_peer_region = map_peer_region,
                                       .unmap_peer_region = unmap_peer_region,
                                       .register_region = register_region,
                                       .deregister_region = deregister_region};
    module.features = requires_registration() ? MCA_SMSC_FEATURE_REQUIRE_REGISTRATION
                                              : MCA_SMSC_FEATURE_CAN_MAP;
    return &module;
}

static int close_component(void)
{
    fprintf(stderr, "smsc/mock: maps %ld, snapshots %ld, copies %ld, registrations %ld\n",
            (long) map_count, (long) snapshot_count, (long) copy_count, (long) registration_count);
    REQUIRE(0 == unpaired_count);
    return OPAL_SUCCESS;
}

/* The priority is that of smsc/xpmem. */
mca_smsc_component_t mca_smsc_mock_component
    = {.smsc_version = {MCA_SMSC_DEFAULT_VERSION("mock"), .mca_close_component = close_component},
       .priority = 42,
       .query = query_component,
       .enable = enable_component};
