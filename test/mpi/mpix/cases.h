/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/* The test cases. Those before test_dims need six ranks. */

#ifndef CASES_H
#define CASES_H

/* collectives.c */
void test_small_blocks(void);
void test_large_blocks(void);
void test_in_flight(void);
void test_freed_arguments(void);
void test_padded_type(void);

/* queries.c */
void test_queries(void);

/* errors.c */
void test_local_errors(void);
void test_creation_errors(void);
void test_collective_errors(void);
void test_truncation(void);
void test_collectives_off(void);
void test_stencils_off(void);
void test_fatal_error(void);

/* dims.c */
void test_dims(void);

/* graphs.c */
void test_graph_reordering(const char *request);

/* placement.c */
void test_placement(const char *request);

#endif
