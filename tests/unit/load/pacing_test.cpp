#include <fcntl.h>
#include <gmock/gmock.h>

#include <set>

#include "userspace/load/measurement.h"
#include "userspace/load/pacer.h"
#include "userspace/load/processes.h"
#include "userspace/load/workload.h"

namespace wbt::load {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr unsigned start_only = SYNC_FILE_RANGE_WRITE;
constexpr unsigned wait_and_start = SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE;
constexpr std::uint64_t page = data_page_size;

// File, offset, length, flags.
using RangeCall = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, unsigned>;

struct RecordedPacer {
    explicit RecordedPacer(const CheckpointOptions& options)
        : pacer(make_pacer(options, [this](const FileRange& range, unsigned flags) {
              calls.emplace_back(range.file, range.offset, range.length, flags);
              return Result<void>();
          })) {}

    void write(const FileRange& range) const {
        ASSERT_TRUE(pacer->before_write(range.length));
        ASSERT_TRUE(pacer->after_write(range));
    }

    void append_mib(std::uint64_t file, std::uint64_t count) const {
        for (std::uint64_t index = 0; index < count; ++index) write({file, index * mib, mib});
    }

    std::vector<RangeCall> calls;
    std::unique_ptr<Pacer> pacer;
};

TEST(PostgresPacer, JoinsOnlyAdjacentPagesOfOneFile) {
    RecordedPacer recorded({.flush_after = 6 * page});
    for (const std::uint64_t number : {3, 1, 2, 2, 5}) recorded.write({0, number * page, page});
    EXPECT_THAT(recorded.calls, IsEmpty());
    recorded.write({1, 6 * page, page});
    EXPECT_THAT(recorded.calls, ElementsAre(RangeCall{0, page, 3 * page, start_only},
                                            RangeCall{0, 5 * page, page, start_only},
                                            RangeCall{1, 6 * page, page, start_only}));
}

TEST(PostgresPacer, SendsTheRestAtTheEnd) {
    RecordedPacer recorded({});
    for (std::uint64_t number = 0; number < 40; ++number) recorded.write({0, number * page, page});
    ASSERT_TRUE(recorded.pacer->finish());
    EXPECT_THAT(recorded.calls, ElementsAre(RangeCall{0, 0, 32 * page, start_only},
                                            RangeCall{0, 32 * page, 8 * page, start_only}));
}

TEST(Pacers, MakeNoCallsWhenOff) {
    for (const CheckpointOptions& options :
         {CheckpointOptions{.pacing = Pacing::none}, CheckpointOptions{.flush_after = 0},
          CheckpointOptions{.pacing = Pacing::rocksdb, .bytes_per_sync = 0}}) {
        RecordedPacer recorded(options);
        recorded.append_mib(0, 8);
        ASSERT_TRUE(recorded.pacer->finish());
        EXPECT_THAT(recorded.calls, IsEmpty());
    }
}

TEST(Pacers, UseForcedFlags) {
    for (const Pacing pacing : {Pacing::postgres, Pacing::rocksdb, Pacing::rocksdb_strict, Pacing::bounded}) {
        for (unsigned flags = 0; flags < 8; ++flags) {
            RecordedPacer recorded({.pacing = pacing, .window = 4 * mib, .forced_flags = flags});
            recorded.append_mib(0, 2);
            ASSERT_FALSE(recorded.calls.empty());
            for (const RangeCall& call : recorded.calls) EXPECT_EQ(std::get<3>(call), flags);
        }
    }
}

TEST(RocksDbPacer, HoldsBackTheNewestMebibyteOfEachFile) {
    RecordedPacer recorded({.pacing = Pacing::rocksdb, .bytes_per_sync = 2 * mib});
    recorded.append_mib(0, 6);
    recorded.append_mib(1, 3);
    EXPECT_THAT(recorded.calls,
                ElementsAre(RangeCall{0, 0, 2 * mib, start_only}, RangeCall{0, 2 * mib, 2 * mib, start_only},
                            RangeCall{1, 0, 2 * mib, start_only}));
}

TEST(RocksDbPacer, WaitsFromTheStartWhenStrictAndRoundsDown) {
    RecordedPacer recorded({.pacing = Pacing::rocksdb_strict});
    recorded.append_mib(0, 2);
    recorded.write({0, 2 * mib, mib + 5000});
    EXPECT_THAT(recorded.calls, ElementsAre(RangeCall{0, 0, mib, wait_and_start},
                                            RangeCall{0, 0, 2 * mib + 4096, wait_and_start}));
}

TEST(BoundedPacer, NeverExceedsTheWindowEvenAsItChanges) {
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
        Random random(seed, 0);
        std::set<std::uint64_t> in_flight;
        const auto pacer =
            make_pacer({.pacing = Pacing::bounded}, [&](const FileRange& range, unsigned flags) {
                if ((flags & SYNC_FILE_RANGE_WAIT_AFTER) != 0) {
                    in_flight.erase(in_flight.lower_bound(range.offset), in_flight.lower_bound(range.end()));
                }
                return Result<void>();
            });
        std::uint64_t window = 0;
        for (std::uint64_t step = 0, offset = 0; step < 1000; ++step, offset += (1 + random() % 2) * page) {
            if (step % 100 == 0) pacer->set_window(window = (1 + random() % 40) * page);
            ASSERT_TRUE(pacer->before_write(page));
            in_flight.insert(offset);
            ASSERT_LE(in_flight.size() * page, window) << "seed " << seed;
            ASSERT_TRUE(pacer->after_write({0, offset, page}));
        }
        ASSERT_TRUE(pacer->finish());
        EXPECT_THAT(in_flight, IsEmpty());
    }
}

TEST(Schedule, MustLeadBothTimeAndLogVolume) {
    const LoadOptions options{.wal = {.max_size = gib},
                              .checkpoint = {.interval = 100 * second, .completion_target = 0.9}};
    EXPECT_EQ(options.wal_budget(), 528 * mib);
    EXPECT_NEAR(checkpoint_lead(options, 0.5, 40 * second, 0), 5 * second, 1);
    EXPECT_LT(checkpoint_lead(options, 0.5, 46 * second, 0), 0);
    EXPECT_LT(checkpoint_lead(options, 0.5, second, 264 * mib), 0);
}

// A commit takes 1 ms, and waits for the window twice.
Micros latency_behind(std::uint64_t window, double mib_per_s) {
    return millisecond + static_cast<Micros>(2 * static_cast<double>(window) / (mib_per_s * mib) * second);
}

TEST(WindowControl, SettlesJustUnderTheTargetAtAnySpeed) {
    for (const double speed : {10, 30, 300, 3000}) {
        WindowControl control({});
        for (int step = 0; step < 50; ++step) control.step(latency_behind(control.window(), speed), true);
        EXPECT_LE(latency_behind(control.window(), speed), 20 * millisecond) << speed;
        EXPECT_GE(latency_behind(control.window(), speed), 15 * millisecond) << speed;
    }
}

TEST(WindowControl, GrowsOnlyWhenBehindAndWithEvidence) {
    WindowControl control({});
    control.step(millisecond, false);
    control.step(0, true);
    EXPECT_EQ(control.window(), CheckpointOptions{}.window);
}

TEST(WindowControl, DoesNotStarveTheCheckpointForAnImpossibleTarget) {
    WindowControl control({.target_latency = millisecond});
    control.set_idle_latency(10 * millisecond);
    for (int step = 0; step < 20; ++step) control.step(20 * millisecond, true);
    EXPECT_GT(control.window(), CheckpointOptions{}.window);
}

TEST(Shortfalls, SayWhenAdaptiveCannotDoBoth) {
    const LoadOptions options{.checkpoint = {.pacing = Pacing::adaptive}};
    Outcome outcome{.end = 20 * second,
                    .checkpoints = {{.start = 0, .sync_start = second, .end = 4 * second}}};
    outcome.latency.add(25'000'000);
    EXPECT_THAT(account_of(options, outcome).warnings, IsEmpty());

    outcome.checkpoints.push_back({.start = 16 * second});
    outcome.last_progress = 0.9;
    EXPECT_THAT(account_of(options, outcome).warnings, IsEmpty());
    outcome.last_progress = 0.5;
    EXPECT_THAT(account_of(options, outcome).warnings, ElementsAre(HasSubstr("1 of 2 checkpoints")));

    outcome.checkpoints.pop_back();
    outcome.latency.add(90'000'000);
    EXPECT_THAT(account_of(options, outcome).warnings, ElementsAre(HasSubstr("p99 was 90 ms")));
}

TEST(CheckpointLog, KeepsOnlyTheCheckpointThatOutlastsTheWarmUp) {
    CheckpointLog log;
    for (const PhaseKind kind : {PhaseKind::checkpoint_start, PhaseKind::checkpoint_end,
                                 PhaseKind::checkpoint_start, PhaseKind::sync_start}) {
        log.add({.time = 1, .kind = kind});
    }
    const std::vector<Phase> phases = log.restart(7);
    ASSERT_EQ(phases.size(), 2U);
    EXPECT_EQ(phases[1].kind, PhaseKind::sync_start);
    EXPECT_TRUE(phases[0].approximate && phases[0].time == 7);
    EXPECT_EQ(log.records().size(), 1U);
}

}  // namespace
}  // namespace wbt::load
