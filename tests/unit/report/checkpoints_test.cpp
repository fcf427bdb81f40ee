#include "analysis/report/checkpoints.h"

#include <gmock/gmock.h>

#include "analysis/report/words.h"

namespace wbt {
namespace {

const ProcessRef backend = share(Process{1, "postgres", "", "backend"});
const ProcessRef checkpointer = share(Process{2, "postgres", "", "checkpointer"});
const ProcessRef neighbour = share(Process{3, "dd"});
const std::string segment = "/wal/000000010000000000000001";

OriginRef work(Cause cause, Detail detail, const ProcessRef& process,
               const std::string& path = "/pg/base/5/1") {
    return share(Origin{cause, detail, process, path});
}

// A checkpoint that writes from second 10 to 14 and syncs until 16.
class CheckpointRow : public testing::Test {
  protected:
    CheckpointRow() { tracker.add(Phase{10 * second, PhaseKind::checkpoint_start, {}, "time"}); }

    void write(std::uint64_t mebibytes, const OriginRef& origin) {
        tracker.add(Request{.time = 12 * second, .bytes = mebibytes * mib, .origin = origin});
    }

    void wait(const Site& site, Micros from, Micros length, const OriginRef& origin) {
        Blame blame;
        blame.add(origin, static_cast<double>(length));
        tracker.add(site, {from, from + length}, blame);
        tracker.add(BlamedCall{.site = share(site), .span = {from, from + length}});
    }

    void end() {
        tracker.add(Phase{14 * second, PhaseKind::sync_start});
        tracker.add(Phase{16 * second, PhaseKind::checkpoint_end, 60 * mib});
    }

    Metadata metadata{.traced = true,
                      .servers = {{"postgres", {.data_directory = "/pg", .links = {{"pg_wal", "/wal"}}}}}};
    CheckpointTracker tracker{metadata};
};

TEST_F(CheckpointRow, CountsOnlyTheDatabasesData) {
    write(30, work(Cause::app_flush, Detail::sync_file_range, checkpointer));
    write(20, work(Cause::app_flush, Detail::fsync, checkpointer));
    write(10, work(Cause::kernel_writeback, Detail::background, backend));
    write(1, work(Cause::app_flush, Detail::sync_file_range, backend));
    write(2, work(Cause::app_flush, Detail::fsync, checkpointer, "/wal/xlogtemp.2"));
    write(4, work(Cause::kernel_writeback, Detail::background, neighbour, "/pg/copy"));
    end();
    write(8, work(Cause::kernel_writeback, Detail::background, backend));
    EXPECT_EQ(
        checkpoint_words(metadata, tracker.finish(20).at(0)),
        "(time) write 4 s, sync 2 s, 60 MiB; sent out by sync_file_range 30 MiB, the final sync 20 MiB, the "
        "kernel 10 MiB");
}

TEST_F(CheckpointRow, CostsWhatCommitsWaitedForTheCheckpointer) {
    const OriginRef final_sync = work(Cause::app_flush, Detail::fsync, checkpointer);
    const Site flush{backend, 1, CallName::fdatasync, segment};
    end();
    wait(flush, 15 * second, 400 * millisecond, final_sync);
    wait({backend, 4, CallName::log_wait}, 15 * second, 300 * millisecond, final_sync);
    wait(flush, 11 * second, 900 * millisecond, work(Cause::app_flush, Detail::fsync, neighbour, "/pg/copy"));
    wait({checkpointer, 2, CallName::fsync, "/pg/base/5/1"}, 14 * second, 2 * second, final_sync);
    wait({backend, 1, CallName::read, "/pg/base/5/1"}, 14 * second, second, final_sync);
    wait(flush, 17 * second, second, final_sync);
    const Checkpoint row = tracker.finish(20).at(0);
    EXPECT_THAT(
        checkpoint_words(metadata, row),
        testing::EndsWith("it added 700 ms of log flush time, and the longest flush of the log took 900 ms"));
    metadata.servers["postgres"].counts_log_waits = true;
    EXPECT_THAT(checkpoint_words(metadata, row), testing::HasSubstr("700 ms of commit waits"));
}

TEST_F(CheckpointRow, NamesThePhaseOfAStretch) {
    end();
    EXPECT_EQ(tracker.phase_during(9, 10), CheckpointPhase::none);
    EXPECT_EQ(tracker.phase_during(11, 12), CheckpointPhase::write);
    EXPECT_EQ(tracker.phase_during(13.5, 14.5), CheckpointPhase::sync);
    EXPECT_EQ(tracker.phase_during(16, 17), CheckpointPhase::none);
}

TEST_F(CheckpointRow, IsUnfinishedWhenTheTraceEndsFirst) {
    const Checkpoint row = tracker.finish(13).at(0);
    EXPECT_FALSE(row.finished);
    EXPECT_EQ(row.write_s, 3);
}

}  // namespace
}  // namespace wbt
