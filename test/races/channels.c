/*
 * Rank 0 sends to the other ranks over links whose rings and data buffers grow and are released.
 * The readers take each pair of messages in reverse order, and pull some streams. They synchronize
 * with rank 0 only through the links and the segment's allocator, and its segment is so small that
 * blocks are reused.
 */
#include "ompi_config.h"

#include "ompi/mca/common/cartneigh/neighbor/exec/cartneigh_stream.h"

#include "content.h"

#include <sched.h>

enum { SEGMENT_BYTES = 3 << 19, GENERATION_COUNT = 60, MESSAGE_COUNT = 50, MAX_SIZE_BITS = 19 };

/* Streams of at least this size wait for their receive, so they are not reordered. */
enum { MIN_ORDERED_SIZE = 1024 };

static char data[1 << MAX_SIZE_BITS];

cartneigh_counter_set_t cartneigh_neighbor_counters;
cartneigh_settings_t cartneigh_settings;
atomic_int cartneigh_observer_count;

/*
 * ThreadSanitizer does not instrument non-temporal stores, so this replaces the library's function.
 */
void cartneigh_write_shared_memory(cartneigh_store_policy_t *, char *destination, size_t bytes,
                                   const cartneigh_write_source_t *source,
                                   cartneigh_counter_set_t *, int)
{
    source->pack(source->context, destination, bytes);
}

/* The simulated ranks share an address space. */
static int copy_from(mca_smsc_endpoint_t *, void *destination, void *source, size_t size, void *)
{
    memcpy(destination, source, size);
    return OPAL_SUCCESS;
}

[[gnu::constructor]] static void install_single_copy(void)
{
    static mca_smsc_module_t module = {.copy_from = copy_from};
    mca_smsc = &module;
}

static void open_writer(cartneigh_link_writer_t *writer, int reader)
{
    cartneigh_link_address_t address = {};
    while (0 == address.segment.pid) {
        address = cartneigh_link_propose(writer);
    }
    job_send(0, reader, &address, sizeof(address));
    while (!cartneigh_link_activate(writer)) {
        sched_yield();
    }
}

static void open_reader(cartneigh_link_reader_t *reader, int rank)
{
    static mca_smsc_endpoint_t endpoint;
    cartneigh_link_address_t address;
    job_receive(0, rank, &address, sizeof(address));
    cartneigh_link_accept(reader, &address);
    REQUIRE(NULL != reader->control);
    reader->smsc_endpoint = &endpoint;
}

static cartneigh_message_key_t get_key(uint64_t seed)
{
    return (cartneigh_message_key_t) {.comm_id = {seed}, .message_id = 1};
}

static char *wait_for_claim(cartneigh_link_writer_t *writer, size_t size)
{
    char *record;
    while (NULL == (record = cartneigh_link_claim(writer, size))) {
        sched_yield();
    }
    return record;
}

static void write_message(cartneigh_link_writer_t *writer, size_t size, uint64_t seed)
{
    const cartneigh_message_key_t key = get_key(seed);
    cartneigh_link_reserve(writer, size);
    if (size <= cartneigh_link_get_max_record(writer)) {
        content_write(wait_for_claim(writer, size), size, seed);
        cartneigh_link_publish(writer, &key, CARTNEIGH_RECORD_WHOLE, size);
        return;
    }
    const cartneigh_pull_policy_t policy = (cartneigh_pull_policy_t) (seed % 3);
    content_write(data, size, seed);
    char *record = wait_for_claim(writer, sizeof(cartneigh_stream_header_t));
    cartneigh_stream_t *stream = cartneigh_stream_create(data, NULL, size);
    const cartneigh_stream_header_t header = cartneigh_stream_begin_send(stream, writer, policy);
    memcpy(record, &header, sizeof(header));
    cartneigh_link_publish(writer, &key, CARTNEIGH_RECORD_LONG, sizeof(header));
    for (int chunk_count = 0; !cartneigh_stream_send(stream, writer, &key, policy, &chunk_count);) {
        sched_yield();
    }
    cartneigh_stream_free_send(stream, writer);
}

static void read_message(cartneigh_link_reader_t *reader, size_t size, uint64_t seed)
{
    const cartneigh_message_key_t key = get_key(seed);
    cartneigh_record_t record;
    while (CARTNEIGH_RECORD_FOUND != cartneigh_link_find(reader, &key, &record)) {
        sched_yield();
    }
    if (CARTNEIGH_RECORD_WHOLE == record.kind) {
        REQUIRE(record.size == size);
        content_check(record.data, size, seed);
        cartneigh_link_consume(reader, &record);
        return;
    }
    cartneigh_stream_header_t header;
    memcpy(&header, record.data, sizeof(header));
    cartneigh_link_consume(reader, &record);
    cartneigh_stream_t *stream = cartneigh_stream_create(data, NULL, size);
    cartneigh_stream_begin_receive(stream, reader, &header, NULL, 0);
    while (stream->remaining_bytes > 0) {
        if (0 == cartneigh_stream_receive(stream, reader, &key)) {
            cartneigh_stream_pull(stream, reader, NULL, 0, true);
            sched_yield();
        }
    }
    cartneigh_stream_free_receive(stream, reader);
    content_check(data, size, seed);
}

static void transfer_pair(int rank, int reader, int generation, int index)
{
    static cartneigh_link_writer_t writers[RANKS];
    static cartneigh_link_reader_t link_reader;
    const uint64_t seed = mix(mix(generation, index), reader), seeds[2] = {seed, mix(seed, 1)};
    const size_t sizes[2] = {content_size(seeds[0], 1 + generation % MAX_SIZE_BITS),
                             content_size(seeds[1], 1 + generation % MAX_SIZE_BITS)};

    if (0 != rank) {
        const int first = sizes[0] < MIN_ORDERED_SIZE;
        if (NULL == link_reader.control) {
            open_reader(&link_reader, rank);
        }
        read_message(&link_reader, sizes[first], seeds[first]);
        read_message(&link_reader, sizes[!first], seeds[!first]);
        return;
    }
    if (!cartneigh_link_is_active(&writers[reader])) {
        open_writer(&writers[reader], reader);
    }
    if (0 == index % 4) {
        (void) cartneigh_link_release_idle_buffer(&writers[reader]);
    }
    write_message(&writers[reader], sizes[0], seeds[0]);
    write_message(&writers[reader], sizes[1], seeds[1]);
}

long channels(int rank)
{
    const int first_reader = 0 == rank ? 1 : rank, last_reader = 0 == rank ? RANKS - 1 : rank;
    long message_count = 0;
    opal_common_nodemem_init(&(opal_common_nodemem_config_t) {SEGMENT_BYTES, .output_id = -1});
    for (int generation = 0; generation < GENERATION_COUNT; ++generation) {
        for (int i = 0; i < MESSAGE_COUNT; ++i) {
            for (int reader = first_reader; reader <= last_reader; ++reader) {
                transfer_pair(rank, reader, generation, i);
                message_count += 0 == rank ? 0 : 2;
            }
        }
    }
    return message_count;
}
