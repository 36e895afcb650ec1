/* The MPI_T variables about mapped buffers. Without TEST_ALLOCATOR these functions do nothing. */
#ifndef DRIVER_MAPPING_COUNTERS_H
#define DRIVER_MAPPING_COUNTERS_H

/* Call both while MPI is initialized. */
void start_mapping_counters(void);
void stop_mapping_counters(void);

/* Print "counter CASE_NAME RANK VARIABLE INCREMENT" for each variable that has changed. */
void print_mapping_counters(const char *case_name);

#endif
