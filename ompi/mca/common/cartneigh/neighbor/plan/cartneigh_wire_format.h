/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/**
 * @file The encoding of bundles in a scheduled message.
 *
 * A message is a sequence of bundles. Each starts with a 32-bit header that holds its send protocol
 * and the length of its body, which is all that a rank needs in order to forward it. Words are in
 * host byte order and need no alignment.
 */

#ifndef CARTNEIGH_WIRE_FORMAT_H
#define CARTNEIGH_WIRE_FORMAT_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/**
 * How a bundle is sent. The schedule gives each bundle a *planned* protocol: INLINE, MERGED,
 * UNANNOUNCED or SELF. In each call, cartneigh_protocol_select() resolves that to INLINE, PACKED or
 * BLOCKWISE. Only the values up to BLOCKWISE appear in headers; their comments describe the body.
 */
typedef enum {
    CARTNEIGH_PROTOCOL_INLINE,        /**< the blocks, of equal length */
    CARTNEIGH_PROTOCOL_INLINE_VARIED, /**< a 32-bit length per block, then the blocks */
    CARTNEIGH_PROTOCOL_PACKED,        /**< the 32-bit size of a separate message with the bundle */
    CARTNEIGH_PROTOCOL_BLOCKWISE,     /**< empty: each block is a separate message */
    CARTNEIGH_PROTOCOL_MERGED,        /**< inline, on a route that it shares with other bundles */
    CARTNEIGH_PROTOCOL_UNANNOUNCED,   /**< always blockwise, so that it needs no header */
    CARTNEIGH_PROTOCOL_SELF,          /**< a local copy */
    CARTNEIGH_PROTOCOL_COUNT
} cartneigh_send_protocol_t;

enum { CARTNEIGH_WORD_SIZE = sizeof(uint32_t) };

/** The low bits of a header, which hold the protocol. */
enum { CARTNEIGH_PROTOCOL_BITS = 3 };

static_assert(CARTNEIGH_PROTOCOL_COUNT <= 1 << CARTNEIGH_PROTOCOL_BITS);

/** Larger bundles are sent blockwise, so that a body's length always fits its header. */
#define CARTNEIGH_MAX_BUNDLE_SIZE ((size_t) 1 << 27)

static_assert(CARTNEIGH_MAX_BUNDLE_SIZE < UINT32_MAX >> CARTNEIGH_PROTOCOL_BITS);

/** @return the word at `from`. */
static inline uint32_t cartneigh_word_load(const char *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof(word));
    return word;
}

/** Store `word` at `to`. @return the address after it. */
static inline char *cartneigh_word_store(char *to, uint32_t word)
{
    memcpy(to, &word, sizeof(word));
    return to + sizeof(word);
}

/** @return the header of a bundle with `protocol` and a body of `body_size` bytes. */
static inline uint32_t cartneigh_header_encode(cartneigh_send_protocol_t protocol, size_t body_size)
{
    return (uint32_t) body_size << CARTNEIGH_PROTOCOL_BITS | protocol;
}

/** @return the protocol in `header`. */
static inline cartneigh_send_protocol_t cartneigh_header_get_protocol(uint32_t header)
{
    return (cartneigh_send_protocol_t) (header % (1U << CARTNEIGH_PROTOCOL_BITS));
}

/** @return the size in bytes of `header` and its body. */
static inline size_t cartneigh_header_get_bundle_size(uint32_t header)
{
    return CARTNEIGH_WORD_SIZE + (size_t) (header >> CARTNEIGH_PROTOCOL_BITS);
}

#endif
