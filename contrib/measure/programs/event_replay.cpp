/*
 * Copyright (c) 2027      The cartneigh authors.
 * SPDX-License-Identifier: BSD-3-Clause
 */

/*
 * event_replay TRACE OVERHEAD NODE_OVERHEAD LATENCY LINK_BYTE NODE_BYTE EAGER_BYTES RANK_COUNT:
 * replays a trace of `cartneigh-plan --format simgrid`, and prints the simulated nanoseconds. The
 * costs are in nanoseconds, and each process's lines must be consecutive. Process i computes on
 * core i % RANK_COUNT.
 *
 * The model is that of replay.cpp, but SimGrid solves for the rates of all transfers after every
 * event. Here each direction of a node's link divides its bandwidth equally among its transfers,
 * and a message arrives once both of its links have carried it. The processes of a rank take turns
 * on its core, as the executor's chunks do; SimGrid would run them in lockstep.
 */

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <iostream>
#include <map>
#include <queue>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace
{

constexpr double UNKNOWN = -1;

struct Message {
    int source, target, tag;
    bool is_matched = false, is_received = false;
    char remaining_job_count = 2;
    double bytes = 0;
    double send_time = UNKNOWN, receive_time = UNKNOWN, arrival_time = UNKNOWN;
};

enum class Opcode : char { SEND, RECEIVE, WAIT, WAIT_ALL, COMPUTE };

struct Action {
    Opcode opcode;
    int peer = 0, tag = 0;
    double amount = 0;
    Message *message = nullptr;
};

struct Process {
    int node = 0;
    std::vector<Action> actions;
    std::vector<Message *> incoming;
    size_t next_action = 0;
    double time = 0;
    std::vector<Message *> pending; /**< the requests since the last waitall */
    size_t arrived_count = 0;       /**< the prefix of `pending` that is known to have arrived */
    const Message *awaited = nullptr;
};

struct Resource;

/** Either `resource` gets a job of `work` nanoseconds for `message`, or it completes one. */
struct Event {
    double time;
    Message *message = nullptr;
    Resource *resource = nullptr;
    double work = 0;
    unsigned version = 0;

    bool operator<(const Event &other) const
    {
        return time > other.time;
    }
};

/** One direction of a node's link, or a core. */
struct Resource {
    bool is_exclusive = false; /**< its jobs run one after another, instead of in equal shares */
    double time = 0;
    double service = 0; /**< the work that a job of infinite length would have done */
    std::priority_queue<Event> jobs{}; /**< by the `service` at which they complete */
    unsigned version = 0;              /**< completion events of other versions are obsolete */
};

struct Costs {
    double overhead, node_overhead, latency, link_byte, node_byte, eager_bytes;
};

[[noreturn]] void fail(const std::string &reason)
{
    std::cerr << "event_replay: " << reason << '\n';
    std::exit(1);
}

std::string_view read_word(std::string_view &line)
{
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(line.size(), word.size() + 1));
    return word;
}

template <typename Number> Number read_number(std::string_view &line)
{
    const std::string_view word = read_word(line);
    Number number{};
    if (std::errc() != std::from_chars(word.begin(), word.end(), number).ec) {
        fail("expected a number, but found \"" + std::string(word) + "\"");
    }
    return number;
}

class Replay
{
  public:
    Replay(const Costs &costs, size_t rank_count)
        : costs(costs), cores(rank_count, Resource{.is_exclusive = true})
    {
    }

    /** Read the processes and their actions, and create a message for each receive. */
    void read_trace(const char *path)
    {
        std::ifstream trace(path);
        std::string text;
        if (!std::getline(std::getline(trace, text).ignore(), text)) {
            fail("cannot read the first two lines of " + std::string(path));
        }
        std::istringstream nodes(text);
        for (int node = 0; nodes >> node;) {
            processes.emplace_back().node = node;
            links.resize(std::max(links.size(), 2 * static_cast<size_t>(node + 1)));
        }
        std::multimap<std::pair<int, int>, Message *> unawaited;
        while (std::getline(trace, text)) {
            std::string_view line = text;
            const int rank = read_number<int>(line);
            const std::string_view name = read_word(line);
            Process &process = processes.at(rank);
            if ("isend" == name) {
                process.actions.push_back({Opcode::SEND, read_number<int>(line),
                                           read_number<int>(line), read_number<double>(line)});
            } else if ("irecv" == name) {
                Message &message = messages.emplace_back(
                    Message{read_number<int>(line), rank, read_number<int>(line)});
                process.incoming.push_back(&message);
                process.actions.push_back({.opcode = Opcode::RECEIVE, .message = &message});
                unawaited.emplace(get_key(&message), &message);
            } else if ("wait" == name) {
                const int source = read_number<int>(line);
                read_word(line);
                const std::pair key(source, read_number<int>(line));
                const auto oldest = unawaited.lower_bound(key);
                if (unawaited.end() == oldest || oldest->first != key) {
                    fail("no receive for \"" + text + "\"");
                }
                process.actions.push_back({.opcode = Opcode::WAIT, .message = oldest->second});
                unawaited.erase(oldest);
            } else if ("waitall" == name) {
                process.actions.push_back({Opcode::WAIT_ALL});
                unawaited.clear();
            } else if ("compute" == name) {
                process.actions.push_back(
                    {.opcode = Opcode::COMPUTE, .amount = read_number<double>(line)});
            }
        }
    }

    /** Give each send the first unmatched receive with its source and tag. */
    void match_messages()
    {
        for (Process &process : processes) {
            std::ranges::stable_sort(process.incoming, {}, get_key);
        }
        for (int rank = 0; rank < std::ssize(processes); rank++) {
            for (Action &action : processes[rank].actions) {
                if (Opcode::SEND != action.opcode) {
                    continue;
                }
                const std::pair key(rank, action.tag);
                const auto &incoming = processes.at(action.peer).incoming;
                const auto match = std::ranges::partition_point(incoming, [&](const Message *m) {
                    return get_key(m) < key || (get_key(m) == key && m->is_matched);
                });
                if (incoming.end() == match || get_key(*match) != key) {
                    fail("no receive for a send of process " + std::to_string(rank));
                }
                action.message = *match;
                action.message->is_matched = true;
                action.message->bytes = action.amount;
            }
        }
    }

    /** @return the time at which the last process completes. */
    double run_events()
    {
        for (Process &process : processes) {
            runnable.push_back(&process);
        }
        while (!runnable.empty() || !events.empty()) {
            if (!runnable.empty()) {
                Process *process = runnable.back();
                runnable.pop_back();
                run_process(*process);
                continue;
            }
            const Event event = events.top();
            events.pop();
            if (nullptr != event.message || event.version == event.resource->version) {
                update_resource(event);
            }
        }
        double time = 0;
        for (const Process &process : processes) {
            if (process.next_action < process.actions.size()) {
                fail("deadlock in process " + std::to_string(&process - processes.data()));
            }
            time = std::max(time, process.time);
        }
        return time;
    }

  private:
    static std::pair<int, int> get_key(const Message *message)
    {
        return {message->source, message->tag};
    }

    bool is_local(const Message &message) const
    {
        return processes[message.source].node == processes[message.target].node;
    }

    double get_overhead(const Message &message) const
    {
        return is_local(message) ? costs.node_overhead : costs.overhead;
    }

    void deliver_message(Message &message, double time)
    {
        message.arrival_time = time;
        for (const int rank : {message.source, message.target}) {
            if (processes[rank].awaited == &message) {
                processes[rank].awaited = nullptr;
                runnable.push_back(&processes[rank]);
            }
        }
    }

    void start_transfer(Message &message, double time)
    {
        if (is_local(message)) {
            deliver_message(message, time + message.bytes * costs.node_byte);
        } else {
            for (const int link :
                 {2 * processes[message.source].node, 2 * processes[message.target].node + 1}) {
                events.push({time + costs.latency, &message, &links[link],
                             message.bytes * costs.link_byte});
            }
        }
    }

    /** Add the job of `event` to its resource, or else complete the first job there. */
    void update_resource(const Event &event)
    {
        Resource &resource = *event.resource;
        if (resource.is_exclusive) {
            resource.time = std::max(resource.time, event.time) + event.work;
            deliver_message(*event.message, resource.time);
            return;
        }
        if (!resource.jobs.empty()) {
            resource.service
                += (event.time - resource.time) / static_cast<double>(resource.jobs.size());
        }
        resource.time = event.time;
        if (nullptr != event.message) {
            resource.jobs.push({resource.service + event.work, event.message});
        } else {
            Message &message = *resource.jobs.top().message;
            resource.jobs.pop();
            if (0 == --message.remaining_job_count) {
                deliver_message(message, event.time);
            }
        }
        resource.version++;
        if (!resource.jobs.empty()) {
            const double work = std::max(0.0, resource.jobs.top().time - resource.service);
            events.push({.time = resource.time + work * static_cast<double>(resource.jobs.size()),
                         .resource = &resource,
                         .version = resource.version});
        }
    }

    /** @return whether the computation is complete. On a shared core it is a message to oneself. */
    bool run_computation(Process &process, Action &action)
    {
        if (processes.size() == cores.size()) {
            process.time += action.amount;
            return true;
        }
        if (nullptr == action.message) {
            const int index = static_cast<int>(&process - processes.data());
            action.message = &messages.emplace_back(Message{index, index, 0});
            events.push(
                {process.time, action.message, &cores[index % cores.size()], action.amount});
        }
        process.time = std::max(process.time, action.message->arrival_time);
        return test_arrival(process, *action.message);
    }

    /** Post one end of `message`. Unless it is eager, its transfer needs both ends. */
    void post_message(Process &process, Message &message, bool is_send)
    {
        const bool is_eager = message.bytes < costs.eager_bytes;
        process.time += is_send ? get_overhead(message) : 0;
        (is_send ? message.send_time : message.receive_time) = process.time;
        if (!is_send || !is_eager) {
            process.pending.push_back(&message);
        }
        if (is_eager ? is_send : UNKNOWN != message.send_time && UNKNOWN != message.receive_time) {
            start_transfer(message, is_eager ? process.time
                                             : std::max(message.send_time, message.receive_time));
        }
    }

    /** @return whether `message` has arrived; otherwise its arrival resumes `process`. */
    static bool test_arrival(Process &process, const Message &message)
    {
        process.awaited = UNKNOWN == message.arrival_time ? &message : nullptr;
        return nullptr == process.awaited;
    }

    /** Spend the receive overhead of `message`, once. */
    void complete_request(Process &process, Message &message)
    {
        process.time = std::max(process.time, message.arrival_time);
        if (&process == &processes[message.target] && !std::exchange(message.is_received, true)) {
            process.time += get_overhead(message);
        }
    }

    /** @return whether all requests are complete. They complete in the order of their arrival. */
    bool complete_all_requests(Process &process)
    {
        for (; process.arrived_count < process.pending.size(); process.arrived_count++) {
            if (!test_arrival(process, *process.pending[process.arrived_count])) {
                return false;
            }
        }
        std::ranges::sort(process.pending, {}, &Message::arrival_time);
        for (Message *message : process.pending) {
            complete_request(process, *message);
        }
        process.pending.clear();
        process.arrived_count = 0;
        return true;
    }

    /** Run until `process` blocks. Its clock may pass that of the events. */
    void run_process(Process &process)
    {
        for (; process.next_action < process.actions.size(); process.next_action++) {
            Action &action = process.actions[process.next_action];
            switch (action.opcode) {
            case Opcode::SEND:
            case Opcode::RECEIVE:
                post_message(process, *action.message, Opcode::SEND == action.opcode);
                break;
            case Opcode::WAIT:
                if (!test_arrival(process, *action.message)) {
                    return;
                }
                complete_request(process, *action.message);
                break;
            case Opcode::WAIT_ALL:
                if (!complete_all_requests(process)) {
                    return;
                }
                break;
            case Opcode::COMPUTE:
                if (!run_computation(process, action)) {
                    return;
                }
                break;
            }
        }
    }

    Costs costs;
    std::vector<Process> processes;
    std::deque<Message> messages;
    std::vector<Resource> links; /**< per node, outgoing and incoming */
    std::vector<Resource> cores;
    std::vector<Process *> runnable;
    std::priority_queue<Event> events;
};

} // namespace

int main(int argc, char **argv)
{
    if (9 != argc) {
        fail("expected TRACE OVERHEAD NODE_OVERHEAD LATENCY LINK_BYTE NODE_BYTE EAGER_BYTES "
             "RANK_COUNT");
    }
    Replay replay({std::stod(argv[2]), std::stod(argv[3]), std::stod(argv[4]), std::stod(argv[5]),
                   std::stod(argv[6]), std::stod(argv[7])},
                  std::stoul(argv[8]));
    replay.read_trace(argv[1]);
    replay.match_messages();
    std::cout << std::fixed << replay.run_events() << '\n';
    return 0;
}
