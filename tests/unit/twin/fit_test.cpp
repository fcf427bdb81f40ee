#include "tests/unit/report/run.h"
#include "userspace/twin/twin.h"

namespace wbt::twin {
namespace {

using namespace load;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

class Fit : public WholeRun {
  protected:
    Fit() { metadata.disks[0].write_cache = false; }

    Result<Twin> fitted() const {
        return fit([&](const ReportOptions& options) { return report(options, 10 * second); });
    }

    // 100 commits a second, but for two seconds behind 200 MiB.
    Twin behind(const OriginRef& origin) {
        commits(0, 5200);
        held(5200, 2000, origin);
        commits(7200, 10000);
        const Result<Twin> twin = fitted();
        EXPECT_TRUE(twin && validate(twin->load));
        return twin ? *twin : Twin();
    }

    static Report run_with(double worst_ms, Cause cause = Cause::app_flush) {
        Report run;
        run.metadata.traced = true;
        run.load.emplace().latency.max = worst_ms;
        Incident& incident = run.incidents.emplace_back(Incident{.storage = true});
        incident.culprits.push_back({.origin = share(Origin{cause}), .ms = worst_ms});
        return run;
    }
};

TEST_F(Fit, AnotherProgramsFlushIsAWriterThatNoPacingReaches) {
    const Twin twin = behind(bulk);
    ASSERT_EQ(twin.load.writers.size(), 1U);
    const WriterOptions& writer = twin.load.writers[0];
    EXPECT_EQ(std::tuple(writer.method, writer.size, writer.steps),
              std::tuple(WriterMethod::fsync, 200 * mib, 1U));
    EXPECT_EQ(twin.load.checkpoint.interval, 0);
    EXPECT_THAT(twin.gaps, Contains(Gap::no_checkpoint));
    EXPECT_EQ(twin.traced.figures.worst_ms, 2000);
    EXPECT_NEAR(twin.traced.disk_bytes_per_s, 100 * mib, 2 * mib);
}

TEST_F(Fit, TheCommittersOwnFlushOfAnotherFileIsACheckpoint) {
    const Twin twin = behind(flush_by(victim, "/data", Detail::fdatasync));
    EXPECT_EQ(spell_files(twin.load.data.listed), "200MB");
    EXPECT_EQ(twin.load.checkpoint.pacing, Pacing::none);
    EXPECT_EQ(twin.load.checkpoint.final_sync(), SyncCall::fdatasync);
    EXPECT_TRUE(twin.load.writers.empty());
    EXPECT_THAT(twin.gaps, Not(Contains(Gap::no_checkpoint)));
}

TEST_F(Fit, AClientThatNeverMakesUpForAStallHasNoSchedule) {
    const ClientOptions clients = behind(bulk).load.clients;
    EXPECT_EQ(std::tuple(clients.count, clients.rate), std::tuple(1, 0));
    EXPECT_NEAR(to_ms(clients.think_time), 8, 0.2);
}

TEST_F(Fit, ARestIsNoPauseOfTheClients) {
    for (double from = 0; from < 5000; from += 1000) {
        events.emplace_back(Rest{at(from + 900), span(900), span(50)});
        request(from + 500, from + 501, own, 512 * kib).counted = 64;
        commits(from + 900, from + 1000);
    }
    commits(5000, 5200);
    held(5200, 2000, bulk);
    commits(7200, 8000);
    events.emplace_back(Rest{at(10'000), 2 * second});
    const LoadOptions load = fitted()->load;
    EXPECT_EQ(std::tuple(load.clients.count, load.clients.rate, load.writers.size()), std::tuple(1, 0, 1U));
    EXPECT_NEAR(to_ms(load.clients.think_time), 8, 0.2);
}

TEST_F(Fit, AClientThatDoesHasOne) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    commits(7200, 7700, 2);
    commits(7700, 10000);
    EXPECT_NEAR(fitted()->load.clients.rate, 100, 2);
}

TEST_F(Fit, PgbenchWithoutALagHasNoScheduleWhateverTheRush) {
    commits(0, 5200);
    held(5200, 2000, bulk);
    commits(7200, 7700, 2);
    commits(7700, 10000);
    for (int end_s = 1; end_s <= 10; ++end_s) {
        events.emplace_back(LoadSample{.time = start + end_s * second,
                                       .duration = second,
                                       .transactions = 100,
                                       .latency = {.mean = 3},
                                       .line = "progress: 1.0 s, 100.0 tps"});
    }
    EXPECT_EQ(fitted()->load.clients.rate, 0);
}

TEST_F(Fit, UnderAScheduleManyShortStallsAddUpToTheWorstCommit) {
    commits(0, 5200);
    for (int each = 0; each < 10; ++each) held(5200 + 200 * each, 200, bulk);
    commits(7200, 7700, 2);
    commits(7700, 10000);
    EXPECT_NEAR(fitted()->traced.figures.worst_ms.value_or(0), 1900, 100);
}

TEST_F(Fit, AnIdleTraceIsRefused) {
    EXPECT_THAT(fitted().error().message, HasSubstr("neither commits nor writes"));
}

TEST_F(Fit, ATwinReproducesOnlyAStallOfAboutThatLengthAndCause) {
    const Twin twin = behind(bulk);
    EXPECT_EQ(likeness_of(twin, run_with(1100), {}).reproduced, true);
    EXPECT_EQ(likeness_of(twin, run_with(900), {}).reproduced, false);
    EXPECT_EQ(likeness_of(twin, run_with(4100), {}).reproduced, false);
    const Likeness other = likeness_of(twin, run_with(2000, Cause::device), {});
    EXPECT_EQ(other.reproduced, false);
    EXPECT_THAT(other.verdict, HasSubstr("another cause"));
    EXPECT_EQ(likeness_of(twin, run_with(2000), {"--pacing postgres"}).reproduced, std::nullopt);
}

TEST_F(Fit, ATwinWithoutACauseToCompareIsNotSaidToReproduce) {
    Twin twin = behind(bulk);
    Report run = run_with(2000);
    run.incidents.clear();
    run.metadata.traced = false;
    EXPECT_EQ(likeness_of(twin, run, {}).reproduced, std::nullopt);
    run.metadata.traced = true;
    run.load->latency.max = 3;
    twin.traced.figures.worst_ms = 52;
    EXPECT_EQ(likeness_of(twin, run, {}).reproduced, false);
}

TEST_F(Fit, ADiskThatOnlyTookCommitsHasNotShownItsSpeed) {
    commits(0, 10000);
    EXPECT_EQ(fitted()->traced.disk_bytes_per_s, 0);
    EXPECT_THAT(fitted()->gaps, Contains(Gap::disk_speed));
}

TEST_F(Fit, ACalmTraceHasNothingToReproduce) {
    commits(0, 10000);
    EXPECT_THAT(fitted()->gaps, Contains(Gap::no_stall));
    EXPECT_EQ(likeness_of(*fitted(), run_with(2), {}).reproduced, std::nullopt);
}

}  // namespace
}  // namespace wbt::twin
