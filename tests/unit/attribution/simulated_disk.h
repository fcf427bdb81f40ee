// A committer and its neighbours on a disk that is only worked out. Times are in milliseconds.
#pragma once

#include <cmath>
#include <functional>
#include <limits>
#include <random>

#include "tests/unit/attribution/scene.h"

namespace wbt {

class SimulatedDisk : public Scene {
  public:
    static constexpr double never = std::numeric_limits<double>::infinity();

    // Issues one request after another, `think` apart.
    struct Client {
        OriginRef origin;
        double next = 0;
        std::uint64_t bytes = 8 * kib;
        double think = 0;
        double until = never;
        int left = std::numeric_limits<int>::max();
        bool flushes = false, flush_is_next = false;
    };

    struct Limit {
        double per_s = 0;  // 0 for none
        bool on_requests = false;
        double burst_ms = 0, refill_ms = 0;  // the allowance comes back evenly if `refill_ms` is 0
        bool pay_later = false;              // a request waits for the bytes before it, as in QEMU
    };

    double op_ms = 0.2, flush_ms = 1.5, mib_per_s = 100;
    std::size_t channels = 1;
    Limit limit;
    // How many times longer work takes that begins at that time.
    std::function<double(double)> slowness = [](double) { return 1; };
    std::vector<std::pair<double, double>> freezes;
    std::vector<Client> clients{{.origin = own, .think = 5, .flushes = true}};  // the first is the victim
    std::mt19937 random{1};

    void neighbour(double from, int requests, std::uint64_t bytes, int depth, double until = never) {
        for (int slot = 0; slot < depth; ++slot)
            clients.push_back({bulk, from + 0.37 * slot, bytes, 0.01, until, requests / depth});
    }

    void simulate(double until) {
        std::vector<double> free_at(channels);
        for (;;) {
            Client& client = std::ranges::min_element(clients, {}, &Client::next)[0];
            if (client.next >= until) break;
            const bool is_flush = client.flush_is_next;
            const std::uint64_t bytes = is_flush ? 0 : client.bytes;
            double& channel = std::ranges::min_element(free_at)[0];
            const double issued = client.next;
            const double begun =
                is_flush ? std::max(issued, channel) : admitted(std::max(issued, channel), bytes);
            const double moving = static_cast<double>(bytes) / mib / mib_per_s * 1000;
            double done = begun + slowness(begun) * (is_flush ? flush_ms : op_ms + moving);
            for (const auto& [from, to] : freezes) done = done >= from && done < to ? to : done;
            channel = done;
            request(issued, done, client.origin, bytes, 0, is_flush ? Operation::flush : Operation::write);
            if (&client == clients.data())
                stall(issued, done, {is_flush ? "blkdev_issue_flush" : "iomap_dio_rw"});
            client.flush_is_next = client.flushes && !is_flush;
            client.next = done + (client.flush_is_next ? 0.01 : client.think);
            if (--client.left <= 0 || client.next >= client.until) client.next = never;
        }
        run();
    }

    // Of the victim's waits that end in that time.
    template <class Matches>
    double ms_where(double from, double to, Matches matches) const {
        double micros = 0;
        for (const BlamedCall& call : calls) {
            if (call.span.to < at(from) || call.span.to >= at(to)) continue;
            micros += share_where(call, matches) * static_cast<double>(call.span.length());
        }
        return micros / 1000;
    }

    double waited_ms(double from, double to) const {
        return ms_where(from, to, [](const Origin&) { return true; });
    }
    double device_ms(double from, double to) const {
        return ms_where(from, to, [](const Origin& origin) { return origin.cause == Cause::device; });
    }
    double neighbour_ms(double from, double to) const {
        return ms_where(from, to, [&](const Origin& origin) { return origin.process == culprit; });
    }

    std::optional<Cap> cap() const {
        DiskTimeline timeline(metadata.disks[0], start);
        for (const Event& event : events) {
            if (const auto* done = std::get_if<Request>(&event)) timeline.add(*done);
        }
        return timeline.cap();
    }

  private:
    double admitted(double now, std::uint64_t bytes) {
        if (limit.per_s == 0) return now;
        const auto ticks = [&](double time, auto round) {
            return limit.refill_ms > 0 ? round(time / limit.refill_ms) * limit.refill_ms : time;
        };
        const double refilled = ticks(now, [](double count) { return std::floor(count); });
        const double before = std::max(paid_until_, refilled - limit.burst_ms);
        paid_until_ = before + (limit.on_requests ? 1 : static_cast<double>(bytes)) / limit.per_s * 1000;
        const double due = limit.pay_later ? before : paid_until_;
        return std::max(now, ticks(due, [](double count) { return std::ceil(count); }));
    }

    double paid_until_ = -never;
};

}  // namespace wbt
