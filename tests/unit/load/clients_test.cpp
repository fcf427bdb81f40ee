#include <gmock/gmock.h>

#include <cmath>
#include <future>
#include <numeric>
#include <thread>

#include "userspace/load/buffer_pool.h"
#include "userspace/load/options.h"
#include "userspace/load/wal.h"
#include "userspace/load/workload.h"

namespace wbt::load {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

struct RecordedStore : WalStore {
    Result<void> write(std::uint64_t from, std::uint64_t to) override {
        writes.emplace_back(from, to);
        return {};
    }
    Result<void> sync() override {
        ++syncs;
        return on_sync();
    }

    std::vector<std::pair<std::uint64_t, std::uint64_t>> writes;
    std::atomic<int> syncs = 0;
    std::function<Result<void>()> on_sync = [] { return Result<void>(); };
};

TEST(Wal, OneFlushServesAllThatArrivedDuringThePrevious) {
    std::promise<void> release;
    RecordedStore store;
    store.on_sync = [released = release.get_future().share()] {
        released.wait();
        return Result<void>();
    };
    Wal wal(store, mib);
    std::vector<std::jthread> clients;
    for (int client = 0; client < 48; ++client) {
        clients.emplace_back([&wal, position = *wal.insert(100)] { EXPECT_TRUE(wal.flush(position)); });
        while (store.syncs == 0) std::this_thread::yield();
    }
    release.set_value();
    clients.clear();
    EXPECT_EQ(store.syncs, 2);
    EXPECT_THAT(store.writes, ElementsAre(Pair(0, 100), Pair(100, 4800)));
}

TEST(Wal, FullBuffersGoOutAPageAtATimeWithoutASync) {
    RecordedStore store;
    Wal wal(store, 64 * kib);
    EXPECT_EQ(*wal.insert(64 * kib), 64 * kib);
    EXPECT_THAT(store.writes, IsEmpty());
    EXPECT_EQ(*wal.insert(9 * kib), 73 * kib);
    EXPECT_THAT(store.writes, ElementsAre(Pair(0, 8 * kib), Pair(8 * kib, 16 * kib)));
    EXPECT_EQ(store.syncs, 0);
}

TEST(Wal, NeverRetriesAFailedSync) {
    RecordedStore store;
    store.on_sync = [] { return Result<void>(fail_errno(EIO, "sync")); };
    Wal wal(store, mib);
    for (int attempt = 0; attempt < 3; ++attempt) {
        const auto flushed = wal.flush(*wal.insert(10));
        ASSERT_FALSE(flushed);
        EXPECT_EQ(flushed.error().system_errno, EIO);
    }
    EXPECT_EQ(store.syncs, 1);
}

TEST(Arrivals, ArePoissonAndRepeatable) {
    constexpr int count = 20000;
    Arrivals arrivals(200, 1), same(200, 1);
    Histogram gaps;
    for (std::int64_t last = 0; gaps.count < count;) {
        const std::int64_t offset = arrivals.next().offset_ns;
        ASSERT_EQ(offset, same.next().offset_ns);
        gaps.add(offset - std::exchange(last, offset));
    }
    EXPECT_NEAR(gaps.mean_ms(), 5, 0.15);
    EXPECT_NEAR(gaps.stddev_ms(), 5, 0.2);
    EXPECT_NEAR(gaps.quantile_ms(0.5), 5 * std::log(2), 0.15);
    EXPECT_NE(Arrivals(200, 1).next().offset_ns, Arrivals(200, 2).next().offset_ns);
}

double share_of_hottest_tenth(double skew) {
    const PageChooser chooser(
        {.clients = {.pages = 50000, .skew = skew}, .data = {.size = 1000 * data_page_size}});
    std::vector<std::uint64_t> pages;
    chooser.choose(0, pages);
    std::vector<int> hits(1000);
    for (const std::uint64_t page : pages) ++hits.at(page);
    std::ranges::sort(hits, std::greater());
    return std::accumulate(hits.begin(), hits.begin() + 100, 0.0) / 50000;
}

TEST(PageChooser, FollowsZipfsLaw) {
    EXPECT_LT(share_of_hottest_tenth(0), 0.14);
    EXPECT_NEAR(share_of_hottest_tenth(0.5), (std::sqrt(101) - 1) / (std::sqrt(1001) - 1), 0.02);
    EXPECT_NEAR(share_of_hottest_tenth(1), std::log(101) / std::log(1001), 0.02);
    EXPECT_GT(share_of_hottest_tenth(3), 0.99);
}

TEST(PageChooser, WrapsAroundWhenSequential) {
    const PageChooser chooser(
        {.clients = {.pages = 3, .access = Access::sequential}, .data = {.size = 4 * data_page_size}});
    std::vector<std::uint64_t> pages;
    chooser.choose(1, pages);
    EXPECT_THAT(pages, ElementsAre(3, 0, 1));
}

TEST(DirtyPages, EachChangeIsWrittenByACheckpointOrAnEviction) {
    std::array<PageFlags, 4> flags{};
    DirtyPages pages(flags);
    for (const int page : {2, 0, 3}) EXPECT_TRUE(pages.change(page));
    EXPECT_FALSE(pages.change(2));
    EXPECT_THAT(pages.begin_checkpoint(), ElementsAre(0, 2, 3));
    EXPECT_TRUE(pages.change(0)) << "needs a new full-page image";
    EXPECT_TRUE(pages.evict(2));
    EXPECT_FALSE(pages.claim_for_checkpoint(2));
    EXPECT_TRUE(pages.claim_for_checkpoint(0) && pages.claim_for_checkpoint(3));
    EXPECT_FALSE(pages.evict(3));
    EXPECT_THAT(pages.begin_checkpoint(), ElementsAre(0));
}

TEST(ClockSweep, KeepsTheHotPage) {
    ClockSweep pool(100, 4);
    int evictions = 0;
    for (std::uint64_t page = 1; page < 100; ++page) {
        for (int use = 0; use < 3; ++use) EXPECT_EQ(pool.touch(0), std::nullopt);
        const auto victim = pool.touch(page);
        EXPECT_NE(victim, 0U);
        evictions += victim ? 1 : 0;
    }
    EXPECT_EQ(evictions, 96);
}

TEST(CommitMeter, ShowsTheOldestWaitingWhenNothingCompletes) {
    const auto meter = std::make_unique<CommitMeter>();
    const ClientOptions clients{.count = 3, .latency_limit = millisecond};
    meter->completed(2'000'000, 1'000'000, true);
    meter->skipped();
    const LoadSample busy = meter->take_sample(clients, 1);
    EXPECT_EQ(busy.transactions, 1);
    EXPECT_EQ(busy.histogram.max_ms, 2);
    EXPECT_EQ(busy.lag_ms, 1);
    EXPECT_TRUE(busy.late == 1U && busy.skipped == 1U && !busy.oldest_waiting_ms);

    meter->expect(0, 4'000'000);
    meter->expect(1, 1'000'000);
    meter->expect(2, 99'000'000);
    const LoadSample stalled = meter->take_sample(clients, 10'000'000);
    EXPECT_EQ(stalled.transactions, 0);
    EXPECT_EQ(stalled.oldest_waiting_ms, 9);
}

TEST(Presets, AreValidAndUnderOneGibibyte) {
    for (const Preset& preset : load_presets()) {
        EXPECT_TRUE(validate(preset.options)) << preset.name;
        EXPECT_LT(preset.options.disk_bytes(), gib) << preset.name;
    }
}

TEST(Spelling, ParsesBack) {
    for (const std::uint64_t bytes : {0UL, 1UL, 2300UL, 256 * kib, 1536 * kib, 3 * gib}) {
        EXPECT_EQ(*parse_size(spell_size(bytes)), bytes);
    }
    for (const Micros time : {0L, 250L, 1500 * millisecond, 300 * second}) {
        EXPECT_EQ(*parse_duration(spell_duration(time)), time);
    }
    for (unsigned flags = 0; flags < 8; ++flags) EXPECT_EQ(*parse_sync_flags(spell_sync_flags(flags)), flags);
    EXPECT_EQ(*parse_sync_flags("SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE"), 3U);
    EXPECT_EQ(*parse_sync_flags("write+wait-after"), 6U);
    for (const char* text : {"", ",", "8", "wait"}) EXPECT_FALSE(parse_sync_flags(text)) << text;
}

}  // namespace
}  // namespace wbt::load
