/*
 * Preloaded under the soname of a UCX GPU module, this gives UCX access to the GPU of device.h. As
 * in a real UCX, that covers contiguous buffers only, and the memory type cache knows the
 * addresses.
 */
#define _GNU_SOURCE
#include "device.h"

#include <dlfcn.h>
#include <ucp/api/ucp.h>
#include <ucs/memory/memtype_cache.h>

#define GET_NEXT(name) ((typeof(&(name))) dlsym(RTLD_NEXT, #name))

/* Newer releases append a flags parameter, which older ones ignore. */
typedef void update_cache_fn(const void *, size_t, ucs_memory_type_t, ucs_sys_device_t, uint8_t);

static void *translate_buffer(const void *buffer, size_t count, ucp_datatype_t type,
                              _Atomic size_t *counter)
{
    if (UCP_DATATYPE_CONTIG != (type & UCP_DATATYPE_CLASS_MASK)) {
        return (void *) buffer;
    }
    return get_host_address(buffer, count * (type >> UCP_DATATYPE_SHIFT), counter);
}

static ucp_datatype_t get_datatype(const ucp_request_param_t *parameters)
{
    return 0 != (parameters->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE) ? parameters->datatype
                                                                        : ucp_dt_make_contig(1);
}

ucs_status_t ucp_worker_create(ucp_context_h context, const ucp_worker_params_t *params,
                               ucp_worker_h *worker_p)
{
    /* The first lookup creates the cache. Memory that predates it gets the type "unknown". */
    ucs_memory_info_t info;
    ucs_memtype_cache_lookup((void *) DEVICE_BIT, 1, &info);
    ((update_cache_fn *) dlsym(RTLD_NEXT, "ucs_memtype_cache_update"))(
        (void *) DEVICE_BIT, DEVICE_BIT, UCS_MEMORY_TYPE_UNKNOWN, UCS_SYS_DEVICE_ID_UNKNOWN, 0);
    return GET_NEXT(ucp_worker_create)(context, params, worker_p);
}

void ucp_worker_destroy(ucp_worker_h worker)
{
    print_device_traffic();
    GET_NEXT(ucp_worker_destroy)(worker);
}

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h ep, const void *buffer, size_t count, ucp_tag_t tag,
                                  const ucp_request_param_t *param)
{
    buffer = translate_buffer(buffer, count, get_datatype(param), &device_bytes_read);
    return GET_NEXT(ucp_tag_send_nbx)(ep, buffer, count, tag, param);
}

ucs_status_ptr_t ucp_tag_send_sync_nb(ucp_ep_h ep, const void *buffer, size_t count,
                                      ucp_datatype_t datatype, ucp_tag_t tag,
                                      ucp_send_callback_t cb)
{
    buffer = translate_buffer(buffer, count, datatype, &device_bytes_read);
    return GET_NEXT(ucp_tag_send_sync_nb)(ep, buffer, count, datatype, tag, cb);
}

ucs_status_ptr_t ucp_tag_recv_nbx(ucp_worker_h worker, void *buffer, size_t count, ucp_tag_t tag,
                                  ucp_tag_t tag_mask, const ucp_request_param_t *param)
{
    buffer = translate_buffer(buffer, count, get_datatype(param), &device_bytes_written);
    return GET_NEXT(ucp_tag_recv_nbx)(worker, buffer, count, tag, tag_mask, param);
}
