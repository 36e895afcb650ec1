/*
 * The ranks publish through shared control blocks that are repeatedly created and closed in small
 * segments. In some generations all ranks read from all. In the others one rank only writes, and
 * leads its readers through growing rings.
 */
#include "ompi_config.h"

#include "content.h"
#include "ompi/mca/common/cartneigh/dense/exec/cartneigh_shm_control.h"

#include <sched.h>

enum { SEGMENT_BYTES = 1 << 19, GENERATION_COUNT = 48, CHUNK_COUNT = 200, MAX_SIZE_BITS = 16 };

/* The ranks share OPAL, which initializes a class on first use, unseen by the sanitizer. */
[[gnu::constructor]] static void initialize_classes(void)
{
    opal_class_initialize(OBJ_CLASS(opal_list_t));
    opal_class_initialize(OBJ_CLASS(opal_list_item_t));
}

static cartneigh_shm_control_t *bootstrap_shared_memory(int rank)
{
    cartneigh_slab_address_t addresses[RANKS];
    cartneigh_shm_slab_t *slab;
    while (NULL == (slab = cartneigh_shm_slab_create(2, RANKS, &addresses[rank]))) {
        sched_yield();
    }
    for (int peer = 0; peer < RANKS; ++peer) {
        job_send(rank, peer, &addresses[rank], sizeof(addresses[0]));
    }
    for (int peer = 0; peer < RANKS; ++peer) {
        job_receive(peer, rank, &addresses[peer], sizeof(addresses[0]));
    }
    REQUIRE(cartneigh_shm_slab_connect(slab, addresses, rank));
    slab->is_connected = true;
    cartneigh_shm_control_t *shm = cartneigh_shm_control_create(slab, 1, 0);
    REQUIRE(NULL != shm);
    cartneigh_shm_slab_release(slab);
    return shm;
}

static void publish_chunk(cartneigh_shm_control_t *shm, uint64_t sequence_number, int slot_index,
                          size_t size, uint64_t key)
{
    char *data;
    while (!cartneigh_shm_control_open_slot(shm, sequence_number, slot_index, size, &data)) {
        sched_yield();
    }
    if (NULL != data) {
        content_write(data, size, key);
    }
    cartneigh_shm_control_publish(shm, sequence_number, slot_index, NULL == data, (uintptr_t) data,
                                  size, 0);
}

/* Returns false if the publication is spilled because the writer had no shared memory. */
static bool fetch_chunk(const cartneigh_shm_control_t *shm, int writer, uint64_t sequence_number,
                        int slot_index, uint64_t key)
{
    const cartneigh_slot_t *slot;
    while (NULL
           == (slot = cartneigh_shm_control_poll_slot(shm, writer, sequence_number, slot_index,
                                                      false))) {
        sched_yield();
    }
    if (CARTNEIGH_SLOT_SPILLED != slot->offset_and_length) {
        content_check((const char *) cartneigh_shm_control_get_origin(shm, writer, slot),
                      cartneigh_slot_get_length(slot), key);
    }
    return CARTNEIGH_SLOT_SPILLED != slot->offset_and_length;
}

long boards(int rank)
{
    long message_count = 0;
    opal_common_nodemem_init(&(opal_common_nodemem_config_t) {SEGMENT_BYTES, .output_id = -1});
    cartneigh_shm_control_init();
    for (int generation = 0; generation < GENERATION_COUNT; ++generation) {
        const int root = generation % (RANKS + 1), size_bits = MAX_SIZE_BITS - generation % 5 * 3;
        cartneigh_shm_control_t *shm = bootstrap_shared_memory(rank);
        shm->lead = (cartneigh_lead_t) (generation / 4 % 3);
        for (uint64_t sequence_number = 0; sequence_number < CHUNK_COUNT; ++sequence_number) {
            const uint64_t key = mix(generation, sequence_number);
            const int slot_index = (int) (generation % 3 ? 0 : key % CARTNEIGH_SLOT_COUNT);
            if (RANKS == root || rank == root) {
                publish_chunk(shm, sequence_number, slot_index,
                              content_size(mix(key, rank), size_bits), key + rank);
            }
            for (int writer = 0; writer < RANKS; ++writer) {
                if (writer != rank && (RANKS == root || writer == root)) {
                    message_count
                        += fetch_chunk(shm, writer, sequence_number, slot_index, key + writer);
                }
            }
            cartneigh_shm_control_set_completed(shm, sequence_number + 1);
        }
        cartneigh_shm_control_close(shm);
    }
    return message_count;
}
