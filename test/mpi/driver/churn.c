/* Many communicators, alive together or one after another. */
#include <stdlib.h>

#include "case.h"
#include "scenarios.h"
#include "usage.h"

/* Allows for a segment or a connection per peer, which is far below one per communicator. */
static void check_growth(const char *description, long before, long current, int peers)
{
    if (current > before + 16 + 2 * peers) {
        fail("%s grew from %ld to %ld", description, before, current);
    }
}

void scenario_churn(MPI_Comm parent)
{
    int width = get_option_int("width"), size;
    MPI_Comm_size(parent, &size);
    struct graph **graphs = allocate(width, sizeof(struct graph *));
    uint64_t shared_rng = get_option_int("seed");
    struct usage before = read_usage();
    for (int generation = 0; generation < get_option_int("repeat"); ++generation) {
        for (int i = 0; i < width; ++i) {
            graphs[i] = graph_create(parent, "any");
        }
        for (int i = 0; i < width; ++i) {
            enum op op = pick_op(&shared_rng);
            graphs[i]->seed = shared_rng;
            run_calls(graphs[i], op, pick_form(&shared_rng));
        }
        if (generation == get_option_int("repeat") - 1) {
            struct usage current = read_usage();
            check_growth("mappings", before.mappings, current.mappings, size);
            check_growth("descriptors", before.descriptors, current.descriptors, size);
        }
        for (int i = 0; i < width; ++i) {
            graph_free(graphs[i]);
        }
    }
    free(graphs);
}
