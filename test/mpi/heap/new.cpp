/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

#include <memory>
#include <vector>

extern "C" bool is_shared(const void *address);

struct alignas(256) Tile {
    char bytes[1 << 16];
};

static const std::vector<double> global_vector(1 << 16);

int main()
{
    const auto tile = std::make_unique<Tile>();
    const auto number = std::make_unique<int>();
    return !is_shared(global_vector.data()) || !is_shared(tile.get()) || is_shared(number.get());
}
