/* Communicators other than a plain duplicate of the world. */
#include "cases.h"

static void run_on_comm(MPI_Comm comm, const struct fixture *parent, const char *detail)
{
    struct fixture fixture = fixture_derive(parent, comm, detail);
    run_all_ops(&fixture);
    struct spec spec = generate_spec(&fixture, ALLREDUCE);
    spec_use_user_op(&spec, true);
    run_spec(&fixture, &spec);
    fixture_destroy(&fixture);
}

static MPI_Comm split_comm(const struct fixture *fixture, int color, int key)
{
    MPI_Comm comm;
    MPI_Comm_split(fixture->comm, color, key, &comm);
    return comm;
}

void case_split(struct fixture *fixture)
{
    int rank = fixture->rank;
    MPI_Comm node;
    run_on_comm(split_comm(fixture, rank % 2, rank), fixture, "halves");
    run_on_comm(split_comm(fixture, 0, -rank), fixture, "reversed");
    run_on_comm(split_comm(fixture, 0, below(&fixture->local_rng, 100)), fixture, "shuffled");
    run_on_comm(split_comm(fixture, 0 == rank, rank), fixture, "all_but_one");
    MPI_Comm_split_type(fixture->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    run_on_comm(node, fixture, "node");
}

/* Copies of a warm communicator, which stays in use, and one that outlives its parent. */
void case_dup(struct fixture *fixture)
{
    int periodic = 1;
    MPI_Comm ring;
    run_all_ops(fixture);
    run_on_comm(duplicate_comm(fixture->comm), fixture, "copy");
    MPI_Cart_create(fixture->comm, 1, &fixture->comm_size, &periodic, 0, &ring);
    run_on_comm(ring, fixture, "cart");
    run_all_ops(fixture);
    MPI_Comm orphan = duplicate_comm(fixture->comm);
    fixture_destroy(fixture);
    run_on_comm(orphan, fixture, "orphan");
}

/* Each rank contributes 1, so every result is the size of the remote group. */
static void count_remote_group(MPI_Comm inter, enum op op, enum form form)
{
    int one = 1, results[MAX_RANKS] = {}, counted = 0, remote;
    struct arguments arguments = {.send = &one,
                                  .receive = results,
                                  .send_count = 1,
                                  .count = 1,
                                  .send_type = MPI_INT,
                                  .type = MPI_INT,
                                  .op = MPI_SUM};
    dense_run_once(op, form, &arguments, inter);
    for (int i = 0; i < MAX_RANKS; ++i) {
        counted += results[i];
    }
    MPI_Comm_remote_size(inter, &remote);
    if (counted != remote) {
        fail("%s %s on an intercommunicator counted %d ranks of %d", form_names[form],
             dense_names[op], counted, remote);
    }
}

/* Needs two ranks. */
void case_inter(struct fixture *fixture)
{
    int group_index = fixture->rank % 2;
    MPI_Comm half = split_comm(fixture, group_index, fixture->rank), inter, merged;
    MPI_Intercomm_create(half, 0, fixture->comm, !group_index, 0, &inter);
    count_remote_group(inter, ALLREDUCE, fixture->form);
    count_remote_group(inter, ALLGATHER, fixture->form);
    MPI_Intercomm_merge(inter, group_index, &merged);
    run_on_comm(merged, fixture, "merged");
    MPI_Comm_free(&inter);
    MPI_Comm_free(&half);
}
