/* The CUDA driver, loaded at run time so that programs compile without the toolkit. */
#ifndef CUDA_DRIVER_H
#define CUDA_DRIVER_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void *driver;

#define REQUIRE(condition) ((condition) ? (void) 0 : exit_with_failure(#condition))
#define CUDA(name, types, ...) REQUIRE(0 == ((int(*) types) dlsym(driver, name))(__VA_ARGS__))

[[noreturn]] static inline void exit_with_failure(const char *description)
{
    fprintf(stderr, "rank %s: failed: %s\n", getenv("OMPI_COMM_WORLD_RANK"), description);
    exit(1);
}

/* Makes the primary context of device 0 current. */
static inline void open_driver(void)
{
    void *context;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(NULL != driver);
    CUDA("cuInit", (unsigned), 0);
    CUDA("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CUDA("cuCtxSetCurrent", (void *), context);
}

static inline void *allocate_device_memory(size_t byte_count)
{
    void *address;
    CUDA("cuMemAlloc_v2", (void **, size_t), &address, byte_count);
    return address;
}

#endif
