// Stands in for the kernel side of a decoder. Times are in milliseconds.
#pragma once

#include <gmock/gmock.h>

#include <cstring>
#include <map>
#include <sstream>
#include <utility>

#include "userspace/probe/decoder.h"

namespace wbt {

class Ring : public RecordSource, public testing::Test {
  protected:
    static constexpr __u64 ns(__u64 ms) { return ms * 1000000; }
    static constexpr __u64 fsync_at = 0x1000, wait_at = 0x2000, throttle_at = 0x3000;
    // Beyond the kernel's largest pid, so that /proc knows nothing of it.
    static constexpr __u32 nobody = 1 << 23;

    static wbt_actor actor(__u32 pid, std::string_view comm, __u32 cgroup = 0) {
        wbt_actor made{.cgroup = cgroup, .pid = pid};
        std::memcpy(made.comm, comm.data(), std::min(comm.size(), sizeof made.comm));
        return made;
    }

    template <class Record>
    void send(const Record& record, std::size_t size = sizeof(Record)) {
        const auto bytes = std::as_bytes(std::span(&record, 1)).first(size);
        records.emplace_back(bytes.begin(), bytes.end());
    }

    void name(__u64 key, const std::vector<std::string>& leaf_first, __u32 device = 0, bool whole = true) {
        std::string text;
        for (const std::string& component : leaf_first) text += component + '\0';
        send(wbt_name{WBT_NAME, whole, static_cast<__u16>(text.size()), device, key});
        for (const char letter : text) records.back().push_back(static_cast<std::byte>(letter));
    }

    // Drains, and takes the events so far, which must all be of this kind.
    template <class Fact>
    std::vector<Fact> all() {
        decoder.drain();
        std::vector<Fact> facts;
        for (const Event& event : std::exchange(events, {})) facts.push_back(std::get<Fact>(event));
        return facts;
    }

    template <class Fact>
    Fact only() {
        const std::vector<Fact> facts = all<Fact>();
        EXPECT_EQ(facts.size(), 1U);
        return facts.at(0);
    }

    bool drain(const RecordSink& sink) override {
        for (const auto& record : std::exchange(records, {})) sink(record);
        return caught_up;
    }
    std::array<wbt_loss_counter, WBT_LOSS_KINDS> take_losses() override { return std::exchange(losses, {}); }
    std::vector<wbt_sleep> sleeps_in_progress() const override { return sleeping; }
    std::vector<wbt_sleeper> unwind_sleepers(__u64) override {
        ++unwindings;
        return std::exchange(sleepers, {});
    }
    std::vector<wbt_issued> requests_in_progress() const override { return issued; }
    std::vector<wbt_awaited> awaited_requests(__u64) override { return awaited; }
    std::vector<wbt_backend> waiting_backends() const override { return backends; }
    std::vector<std::uint64_t> user_stack(std::uint32_t id) const override { return user_stacks.at(id); }
    void renew_names() override { ++renewals; }

    std::vector<std::vector<std::byte>> records;
    bool caught_up = true;
    std::array<wbt_loss_counter, WBT_LOSS_KINDS> losses{};
    std::vector<wbt_sleep> sleeping;
    std::vector<wbt_sleeper> sleepers;
    std::vector<wbt_issued> issued;
    std::vector<wbt_awaited> awaited;
    std::vector<wbt_backend> backends;
    std::map<std::uint32_t, std::vector<std::uint64_t>> user_stacks;
    int renewals = 0, unwindings = 0;

    std::vector<Event> events;
    Decoder decoder{*this,
                    {},
                    {{[](const Process& process) { return process.pid == 7 ? "checkpointer" : ""; },
                      [](const Process& process) { return process.comm == "postgres" ? "backend" : ""; }}},
                    [this](Event&& event) { events.push_back(std::move(event)); },
                    KernelSymbols(std::istringstream("1000 T do_fsync\n"
                                                     "2000 t folio_wait_bit.isra.0\n"
                                                     "3000 t blk_throtl_dispatch_work_fn\n"))};
};

}  // namespace wbt
