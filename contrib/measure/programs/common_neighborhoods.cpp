/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * common_neighborhoods BLOCK_BYTES COPY_NANOSECONDS <DIRECT_TRACE: prints the trace of the neighbor
 * allgather of Mirsadeghi et al., "Exploiting Common Neighborhoods to Optimize MPI Neighborhood
 * Collectives", 2017, on the graph of the sends in DIRECT_TRACE. COPY_NANOSECONDS is per byte.
 *
 * This shares no code with the `friends` planner, for which it is a baseline. Their algorithm 2
 * approximates the greedy matching by distributed means; here that is computed directly.
 */

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdio>
#include <iostream>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

namespace
{

constexpr int FRIEND_THRESHOLD = 4;
constexpr int WORD_BITS = 64;
constexpr int NO_RANK = -1;

/** One rank's part of an iteration of algorithm 1. */
struct Step {
    int partner = NO_RANK;
    std::vector<int> targets, sources;
};

/** The targets of one rank that have no route yet, as a bit set. */
struct TargetSet {
    std::vector<uint64_t> words;
    std::vector<int> used_word_indices;
};

using Graph = std::vector<TargetSet>;
using Pairs = std::vector<std::pair<int, int>>;

/** Read the graph from standard input, and print the head of the new trace. */
Graph read_graph()
{
    std::string line;
    std::getline(std::getline(std::cin, line), line);
    std::printf("# paper\n%s\n", line.c_str());
    const size_t rank_count = std::ranges::count(line, ' ');
    Graph graph(rank_count, {std::vector<uint64_t>(rank_count / WORD_BITS + 1), {}});
    while (std::getline(std::cin, line)) {
        constexpr std::string_view opcode = " isend ";
        if (const size_t offset = line.find(opcode); std::string::npos != offset) {
            TargetSet &set = graph.at(std::stoi(line));
            const int target = std::stoi(line.substr(offset + opcode.size()));
            if (0 == set.words.at(target / WORD_BITS)) {
                set.used_word_indices.push_back(target / WORD_BITS);
            }
            set.words[target / WORD_BITS] |= uint64_t{1} << target % WORD_BITS;
        }
    }
    return graph;
}

/** Append the pair to `by_weight[n]` if it has n common targets, and those make it friends. */
void add_if_friends(const Graph &graph, std::pair<int, int> pair, std::vector<Pairs> &by_weight)
{
    const TargetSet &first = graph[pair.first], &second = graph[pair.second];
    int weight = 0;
    for (const int index : first.used_word_indices) {
        weight += std::popcount(first.words[index] & second.words[index]);
    }
    if (weight >= FRIEND_THRESHOLD) {
        by_weight[weight].push_back(pair);
    }
}

/** Remove the common targets of `first` and `second`. @return them in ascending order. */
std::vector<int> extract_common_targets(TargetSet &first, TargetSet &second)
{
    std::vector<int> targets;
    for (int index = 0; index < std::ssize(first.words); index++) {
        uint64_t common = first.words[index] & second.words[index];
        first.words[index] &= ~common;
        second.words[index] &= ~common;
        for (; 0 != common; common &= common - 1) {
            targets.push_back(index * WORD_BITS + std::countr_zero(common));
        }
    }
    return targets;
}

void add_message(std::vector<Step> &steps, int source, int target)
{
    steps[source].targets.push_back(target);
    steps[target].sources.push_back(source);
}

/** Algorithm 1. @return the steps of each iteration and rank; the last ones combine nothing. */
std::vector<std::vector<Step>> build_pattern(Graph &graph)
{
    const int rank_count = static_cast<int>(graph.size());
    std::vector<std::vector<Step>> pattern;
    std::vector<Pairs> by_weight(rank_count + 1);
    for (int first = 0; first < rank_count; first++) {
        for (int second = first + 1; second < rank_count; second++) {
            add_if_friends(graph, {first, second}, by_weight);
        }
    }
    while (!std::ranges::all_of(by_weight, &Pairs::empty)) {
        std::vector<Step> &steps = pattern.emplace_back(rank_count);
        for (const auto &[first, second] : by_weight | std::views::reverse | std::views::join) {
            if (NO_RANK == steps[first].partner && NO_RANK == steps[second].partner) {
                steps[first].partner = second;
                steps[second].partner = first;
                const std::vector<int> common = extract_common_targets(graph[first], graph[second]);
                for (size_t i = 0; i < common.size(); i++) {
                    add_message(steps, i < common.size() / 2 ? first : second, common[i]);
                }
            }
        }
        /* Weights only decrease, so no new friends appear. */
        for (Pairs &pairs : by_weight) {
            for (const auto &pair : std::exchange(pairs, {})) {
                add_if_friends(graph, pair, by_weight);
            }
        }
    }
    std::vector<Step> &steps = pattern.emplace_back(rank_count);
    for (int rank = 0; rank < rank_count; rank++) {
        for (const int target : extract_common_targets(graph[rank], graph[rank])) {
            add_message(steps, rank, target);
        }
    }
    return pattern;
}

/** One iteration of algorithm 3, with messages of `bytes`. Uses the tags `tag` and `tag + 1`. */
void print_step(int rank, const Step &step, int tag, long bytes, double copy_cost)
{
    if (NO_RANK != step.partner) {
        std::printf("%d isend %d %d %ld\n", rank, step.partner, tag, bytes / 2);
        std::printf("%d irecv %d %d %ld\n", rank, step.partner, tag, bytes / 2);
        std::printf("%d waitall\n%d compute %g\n", rank, rank,
                    static_cast<double>(bytes) * copy_cost);
    }
    for (const int target : step.targets) {
        std::printf("%d isend %d %d %ld\n", rank, target, tag + 1, bytes);
    }
    for (const int source : step.sources) {
        std::printf("%d irecv %d %d %ld\n", rank, source, tag + 1, bytes);
    }
    std::printf("%d waitall\n%d compute %g\n", rank, rank,
                static_cast<double>(bytes * step.sources.size()) * copy_cost);
}

} // namespace

int main(int argc, char **argv)
{
    if (3 != argc) {
        std::fputs("usage: common_neighborhoods BLOCK_BYTES COPY_NANOSECONDS <TRACE\n", stderr);
        return 2;
    }
    std::ios::sync_with_stdio(false);
    Graph graph = read_graph();
    const std::vector<std::vector<Step>> pattern = build_pattern(graph);
    for (int rank = 0; rank < std::ssize(graph); rank++) {
        std::printf("%d init\n", rank);
        for (int t = 0; t < std::ssize(pattern); t++) {
            const int block_count = t + 1 < std::ssize(pattern) ? 2 : 1;
            print_step(rank, pattern[t][rank], 2 * t, block_count * std::stol(argv[1]),
                       std::stod(argv[2]));
        }
        std::printf("%d finalize\n", rank);
    }
    return 0;
}
