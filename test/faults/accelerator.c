/*
 * accelerator/mock: the component for the GPU of device.h, and for the arena of accelerator.h.
 * Prints its byte counts at finalize.
 */
#include "opal_config.h"

#include "accelerator.h"
#include "device.h"
#include "opal/constants.h"
#include "opal/mca/accelerator/accelerator.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNUSED __opal_attribute_unused__

enum { MIN_PAGE_BYTES = 4096 };

static _Atomic size_t query_count, bytes_within_device;
/* The contents of a device page are at the same offset in `backing_store`. */
static char *arena, *backing_store;
static size_t page_bytes;
static bool is_device_page[MOCK_ARENA_BYTES / MIN_PAGE_BYTES];

struct mock_counters mock_get_counters(void)
{
    return (struct mock_counters) {query_count, device_bytes_read - bytes_within_device,
                                   device_bytes_written - bytes_within_device, bytes_within_device};
}

void *mock_get_arena(void)
{
    if (NULL == arena) {
        arena = mmap(NULL, (size_t) 2 * MOCK_ARENA_BYTES, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (MAP_FAILED == arena) {
            abort();
        }
        backing_store = arena + MOCK_ARENA_BYTES;
        page_bytes = (size_t) sysconf(_SC_PAGESIZE);
    }
    return arena;
}

void mock_set_memory_kind(void *address, size_t byte_count, bool is_device)
{
    const size_t begin = (size_t) ((char *) address - arena);
    for (size_t page = begin / page_bytes; page * page_bytes < begin + byte_count; page++) {
        const size_t offset = page * page_bytes;
        if (is_device && !is_device_page[page]) {
            memcpy(backing_store + offset, arena + offset, page_bytes);
            mprotect(arena + offset, page_bytes, PROT_NONE);
        } else if (!is_device && is_device_page[page]) {
            mprotect(arena + offset, page_bytes, PROT_READ | PROT_WRITE);
            memcpy(arena + offset, backing_store + offset, page_bytes);
        }
        is_device_page[page] = is_device;
    }
}

/* Returns `address`, or for a device page of the arena its address on the GPU of device.h. */
static uintptr_t resolve_address(const void *address)
{
    const uintptr_t offset = (uintptr_t) address - (uintptr_t) arena;
    return NULL != arena && offset < MOCK_ARENA_BYTES && is_device_page[offset / page_bytes]
               ? (uintptr_t) (backing_store + offset) | DEVICE_BIT
               : (uintptr_t) address;
}

static bool is_device_address(const void *address)
{
    return 1 == resolve_address(address) / DEVICE_BIT;
}

static int check_addr(const void *address, int *device, uint64_t *flags)
{
    query_count++;
    *device = 0;
    *flags = 0;
    return is_device_address(address);
}

static int copy_memory(int destination_device UNUSED, int source_device UNUSED, void *destination,
                       const void *source, size_t byte_count,
                       opal_accelerator_transfer_type_t type UNUSED)
{
    bytes_within_device
        += is_device_address(destination) && is_device_address(source) ? byte_count : 0;
    memmove(
        get_host_address((void *) resolve_address(destination), byte_count, &device_bytes_written),
        get_host_address((void *) resolve_address(source), byte_count, &device_bytes_read),
        byte_count);
    return OPAL_SUCCESS;
}

static int copy_memory_async(int destination_device, int source_device, void *destination,
                             const void *source, size_t byte_count,
                             opal_accelerator_stream_t *stream UNUSED,
                             opal_accelerator_transfer_type_t type)
{
    return copy_memory(destination_device, source_device, destination, source, byte_count, type);
}

static int create_stream(int device UNUSED, opal_accelerator_stream_t **stream)
{
    *stream = OBJ_NEW(opal_accelerator_stream_t);
    return OPAL_SUCCESS;
}

#if OPAL_MAJOR_VERSION >= 6
static bool is_ipc_enabled(void)
{
    return false;
}

static void get_memory_kind(ompi_memkind_t *kind)
{
    *kind = (ompi_memkind_t) {.im_name = strdup("mock"), .im_no_restrictors = true};
}

static int create_event(int device UNUSED, opal_accelerator_event_t **event, bool has_ipc UNUSED)
#else
static int create_event(int device UNUSED, opal_accelerator_event_t **event)
#endif
{
    *event = OBJ_NEW(opal_accelerator_event_t);
    return OPAL_SUCCESS;
}

static int get_pci_attributes(int device UNUSED, opal_accelerator_pci_attr_t *pci UNUSED)
{
    return OPAL_ERR_NOT_IMPLEMENTED;
}

static opal_accelerator_base_module_t *init_module(void)
{
    static opal_accelerator_base_module_t module = {.check_addr = check_addr,
                                                    .create_stream = create_stream,
                                                    .create_event = create_event,
                                                    .mem_copy_async = copy_memory_async,
                                                    .mem_copy = copy_memory,
                                                    .mem_move = copy_memory,
                                                    .get_device_pci_attr = get_pci_attributes};
#if OPAL_MAJOR_VERSION >= 6
    module.is_ipc_enabled = is_ipc_enabled;
    module.get_memkind = get_memory_kind;
#endif
    return &module;
}

static void finalize_module(opal_accelerator_base_module_t *module UNUSED)
{
    print_device_traffic();
}

const opal_accelerator_base_component_t mca_accelerator_mock_component
    = {.base_version = {OPAL_ACCELERATOR_BASE_VERSION_1_0_0, .mca_component_name = "mock"},
       .accelerator_init = init_module,
       .accelerator_finalize = finalize_module};
