/*
 * An LD_PRELOAD library that makes Open MPI's structure $ENLARGED_CLASS 16 bytes larger, as another
 * configure option might. Open MPI itself only allocates more.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "opal/class/opal_object.h"

[[gnu::constructor]]
static void enlarge_class(void)
{
    const char *name = getenv("ENLARGED_CLASS");
    char symbol[128];

    snprintf(symbol, sizeof(symbol), "%s_class", NULL == name ? "" : name);
    opal_class_t *class = dlsym(RTLD_DEFAULT, symbol);
    if (NULL != class) {
        class->cls_sizeof += 16;
    }
}
