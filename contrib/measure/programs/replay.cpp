/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * replay TRACE PLATFORM NODE_OVERHEAD [--cfg=...]: replays TRACE in SimGrid, and prints the
 * simulated seconds of each "measure COLLECTIVE BYTES" action and then of the whole trace. The
 * second line of TRACE lists the node of each process. Unlike with smpirun, the overheads smpi/os,
 * smpi/ois and smpi/or apply only between nodes; within a node each is NODE_OVERHEAD.
 */

#include <simgrid/s4u.hpp>
#include <smpi/smpi.h>
#include <xbt/config.hpp>
#include <xbt/replay.hpp>

#include <cstdio>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace s4u = simgrid::s4u;

static std::vector<std::string> read_nodes(const char *path)
{
    std::ifstream trace(path);
    std::string line;
    std::getline(std::getline(trace, line), line);
    std::istringstream fields(line.substr(1));
    return {std::istream_iterator<std::string>(fields), {}};
}

static void set_overhead(SmpiOperation operation, const char *setting, double intranode_overhead)
{
    const std::string text = simgrid::config::get_value<std::string>(setting);
    const double internode_overhead = std::stod(text.substr(text.find(':') + 1));
    smpi_register_op_cost_callback(operation, [=](size_t, s4u::Host *from, s4u::Host *to) {
        return from == to ? intranode_overhead : internode_overhead;
    });
}

static void set_eager_limits(int detached_limit, int async_limit)
{
    simgrid::config::set_value("smpi/send-is-detached-thresh", detached_limit);
    simgrid::config::set_value("smpi/async-small-thresh", async_limit);
}

/** SimGrid's own allreduce action passes no operation, on which its MPICH selector crashes. */
static void run_collective(s4u::Barrier &barrier, const simgrid::xbt::ReplayAction &action)
{
    static std::vector<double> buffer;
    const int bytes = std::stoi(action[3]);
    if ("alltoall" == action[2]) {
        int rank_count = 0;
        MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
        const size_t count = static_cast<size_t>(bytes) * rank_count / sizeof(double) + 1;
        buffer.resize(2 * count);
        MPI_Alltoall(buffer.data(), bytes, MPI_BYTE, buffer.data() + count, bytes, MPI_BYTE,
                     MPI_COMM_WORLD);
    } else {
        const int count = bytes / static_cast<int>(sizeof(double));
        buffer.resize(2 * static_cast<size_t>(count));
        MPI_Allreduce(buffer.data(), buffer.data() + count, count, MPI_DOUBLE, MPI_SUM,
                      MPI_COMM_WORLD);
    }
    barrier.wait();
}

/** The untimed "warm_up" lets algorithms discover the nodes, which needs eager sends off. */
static void register_actions(const s4u::BarrierPtr &barrier)
{
    const int detached_limit = simgrid::config::get_value<int>("smpi/send-is-detached-thresh");
    const int async_limit = simgrid::config::get_value<int>("smpi/async-small-thresh");
    xbt_replay_action_register("warm_up", [=](simgrid::xbt::ReplayAction &action) {
        set_eager_limits(0, 0);
        run_collective(*barrier, action);
        set_eager_limits(detached_limit, async_limit);
    });
    xbt_replay_action_register("measure", [=](simgrid::xbt::ReplayAction &action) {
        const double start = s4u::Engine::get_clock();
        run_collective(*barrier, action);
        if ("0" == action[0]) {
            std::printf("%.12f\n", s4u::Engine::get_clock() - start);
        }
    });
}

int main(int argc, char **argv)
{
    smpi_init_options();
    s4u::Engine engine(&argc, argv);
    if (4 != argc) {
        std::fputs("usage: replay TRACE PLATFORM NODE_OVERHEAD [--cfg=...]\n", stderr);
        return 2;
    }
    const std::vector<std::string> nodes = read_nodes(argv[1]);
    set_overhead(SmpiOperation::SEND, "smpi/os", std::stod(argv[3]));
    set_overhead(SmpiOperation::ISEND, "smpi/ois", std::stod(argv[3]));
    set_overhead(SmpiOperation::RECV, "smpi/or", std::stod(argv[3]));
    engine.load_platform(argv[2]);
    SMPI_init();
    xbt_replay_set_tracefile(argv[1]);
    SMPI_app_instance_register("job", nullptr, static_cast<int>(nodes.size()));
    const s4u::BarrierPtr barrier = s4u::Barrier::create(nodes.size());
    for (int rank = 0; rank < static_cast<int>(nodes.size()); rank++) {
        s4u::Actor::create(std::to_string(rank), engine.host_by_name(nodes[rank]), [=] {
            smpi_replay_init("job", rank, 0);
            if (0 == rank) {
                register_actions(barrier);
            }
            barrier->wait();
            smpi_replay_main(rank, nullptr);
        });
    }
    engine.run();
    std::printf("%.12f\n", s4u::Engine::get_clock());
    SMPI_finalize();
    return 0;
}
