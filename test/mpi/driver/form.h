/* The three forms of a collective. */
#ifndef DRIVER_FORM_H
#define DRIVER_FORM_H

enum form { BLOCKING, NONBLOCKING, PERSISTENT, FORMS };

static const char *const form_names[FORMS] = {"blocking", "nonblocking", "persistent"};

#endif
