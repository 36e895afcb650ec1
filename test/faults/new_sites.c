/*
 * Allocation failure injection for the sanitized plugin. It is active only if all of these are set:
 *
 *     FAIL_RANK    the rank of this process
 *     FAIL_FILE    a file that lists the call sites that have already failed, one per line
 *     FAIL_DEPTH   the number of callers that identify a site, written as offsets in the library
 *
 * The first allocation at each new site then fails, and the site is appended to FAIL_FILE.
 */
#define _GNU_SOURCE
#include "allocations.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INJECTOR_FRAME_COUNT = 2, MAX_FRAME_COUNT = 16 };

/* The linker defines these for each library. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

static FILE *site_file;
static char failed_sites[1 << 18] = "\n";
static int site_depth;

__attribute__((constructor)) static void read_settings(void)
{
    const char *target_rank = getenv("FAIL_RANK"), *rank = getenv("OMPI_COMM_WORLD_RANK");
    const char *depth_text = getenv("FAIL_DEPTH"), *path = getenv("FAIL_FILE");
    if (NULL != target_rank && NULL != rank && NULL != depth_text && NULL != path
        && 0 == strcmp(target_rank, rank) && NULL != (site_file = fopen(path, "a+"))) {
        site_depth = atoi(depth_text);
        failed_sites[1 + fread(failed_sites + 1, 1, sizeof(failed_sites) / 2, site_file)] = '\0';
    }
}

bool allocation_fails(void)
{
    if (NULL == site_file) {
        return false;
    }
    void *frames[MAX_FRAME_COUNT];
    char site[MAX_FRAME_COUNT * 20] = "\n";
    const int frame_count = backtrace(frames, MAX_FRAME_COUNT);
    for (int i = 0, library_frame_count = 0;
         i < frame_count && library_frame_count < INJECTOR_FRAME_COUNT + site_depth; ++i) {
        const char *address = frames[i];
        if (address >= __ehdr_start && address < __etext
            && library_frame_count++ >= INJECTOR_FRAME_COUNT) {
            sprintf(site + strlen(site), "%#tx ", address - 1 - __ehdr_start);
        }
    }
    site[strlen(site) - 1] = '\n';
    if (NULL != strstr(failed_sites, site)) {
        return false;
    }
    strncat(failed_sites, site + 1, sizeof(failed_sites) - strlen(failed_sites) - 1);
    fputs(site + 1, site_file);
    fflush(site_file);
    return true;
}
