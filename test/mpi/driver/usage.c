#include "usage.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include "case.h"

struct usage read_usage(void)
{
    struct usage usage = {};
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r"), *status = fopen("/proc/self/status", "r");
    DIR *descriptors = opendir("/proc/self/fd");
    if (NULL == maps || NULL == status || NULL == descriptors) {
        die("cannot read", "/proc/self");
    }
    while (NULL != fgets(line, sizeof(line), maps)) {
        ++usage.mappings;
        usage.segments += NULL != strstr(line, "memfd:nodemem");
    }
    while (NULL != fgets(line, sizeof(line), status)) {
        sscanf(line, "RssAnon: %ld", &usage.private_kib);
    }
    while (NULL != readdir(descriptors)) {
        ++usage.descriptors;
    }
    fclose(maps);
    fclose(status);
    closedir(descriptors);
    return usage;
}
