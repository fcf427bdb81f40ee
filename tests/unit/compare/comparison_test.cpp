#include "analysis/compare/comparison.h"

#include <gmock/gmock.h>

#include "analysis/base/text.h"
#include "analysis/output/comparison/formats.h"

namespace wbt::compare {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Ten seconds of a load. Each transaction waits 1 ms for the journal in fdatasync, and `page_ms` for
// pages in sync_file_range.
std::vector<Run> side(double tps, double p99, double page_ms = 0) {
    std::vector<Run> runs;
    for (const double noise : {1.0, 1.004, 0.997, 1.002, 0.995}) {
        const double transactions = 10 * tps * noise;
        const double journal = transactions * noise, pages = transactions * page_ms * noise;
        runs.push_back({.file = "run",
                        .duration_s = 10,
                        .transactions = transactions,
                        .figures = {{"tps", tps * noise}, {"latency_p99", p99 * noise}},
                        .waiting = RunWaiting{journal + pages,
                                              pages,
                                              {{"journal", journal}, {"app_flush", pages}},
                                              {{"journal_commit", journal}, {"page_under_writeback", pages}},
                                              {{"fdatasync", journal}, {"sync_file_range", pages}},
                                              {{"fdatasync", {{"journal_commit", journal}}},
                                               {"sync_file_range", {{"page_under_writeback", pages}}}}}});
    }
    return runs;
}

Comparison compared(const std::vector<Run>& before, const std::vector<Run>& after) {
    return compare_runs(before, after, {}).value();
}

const Metric& metric(const Comparison& comparison, const std::string& name) {
    return comparison.metrics.at(std::ranges::find(comparison.metrics, name, &Metric::name) -
                                 comparison.metrics.begin());
}

TEST(Comparison, NamesTheCallTheWaitAndTheCause) {
    const Comparison result = compared(side(1000, 2), side(100, 20, 9));
    EXPECT_EQ(result.verdict, Verdict::worse);
    EXPECT_TRUE(result.reason->certain);
    EXPECT_EQ(result.reason->cause, "app_flush");
    EXPECT_THAT(
        result.reason->sentence,
        HasSubstr("Time in sync_file_range waiting on pages under writeback rose from 0 to 9.00 ms per"));
    // Its total fell to a tenth, but only because there were fewer transactions.
    EXPECT_EQ(metric(result, "cause.journal").judgement.verdict, Verdict::equivalent);
    EXPECT_THAT(compared(side(100, 20, 9), side(1000, 2)).reason->sentence, HasSubstr("fell from 9.00 to 0"));
}

TEST(Comparison, OneRunASideShowsWhatMovedButWarnsFirst) {
    const Comparison result = compared({side(1000, 2)[0]}, {side(100, 20, 9)[0]});
    EXPECT_FALSE(result.reason->certain);
    EXPECT_THAT(result.reason->sentence, HasSubstr("may be noise. Time in sync_file_range"));
}

TEST(Comparison, AChangeNeedsRunsForOnePrimaryMetricAndEquivalenceForAll) {
    const auto needed = [](const Comparison& result, const char* name) {
        return metric(result, name).judgement.runs_needed;
    };
    const Comparison change = compared({side(1000, 2)[0]}, {side(1200, 2)[0]});
    EXPECT_LT(needed(change, "tps"), needed(change, "latency_p99"));
    EXPECT_EQ(change.runs_needed, needed(change, "tps"));
    const Comparison none = compared({side(1000, 2)[0]}, {side(1010, 2)[0]});
    EXPECT_GT(needed(none, "tps"), needed(none, "latency_p99"));
    EXPECT_EQ(none.runs_needed, needed(none, "tps"));
}

TEST(Comparison, WaitingThatFellIsNotTheReasonForALoss) {
    const Comparison result = compared(side(1000, 2, 3), side(500, 4));
    EXPECT_EQ(result.verdict, Verdict::worse);
    EXPECT_EQ(result.reason->cause, "");
    EXPECT_THAT(result.reason->sentence, HasSubstr("No cause"));
}

TEST(Comparison, AGainInThroughputDoesNotExcuseAWorseTail) {
    const Comparison result = compared(side(1000, 2), side(2000, 4));
    EXPECT_EQ(result.verdict, Verdict::worse);
    EXPECT_THAT(comparison_text(result), HasSubstr("Worse: latency p99 +100%, throughput +100% (better)."));
}

TEST(Comparison, AmongManyPrimaryMetricsTheHeadlineKeepsTheGainBesideTheLoss) {
    const auto with_others = [](std::vector<compare::Run> runs, double factor) {
        for (compare::Run& run : runs) {
            for (const char* id : {"a", "b", "c"})
                run.methods.push_back({id, {{"ops_per_s", factor * run.figures["tps"]}}});
        }
        return runs;
    };
    const auto before = with_others(side(1000, 2), 1);
    EXPECT_THAT(comparison_text(compared(before, with_others(side(2000, 4), 0.5))),
                HasSubstr("Worse: latency p99 +100%, throughput +100% (better)."));
    EXPECT_THAT(comparison_text(compared(before, with_others(side(2000, 4), 1))),
                HasSubstr("Worse: 1 of 5 primary metrics, and 4 better."));
}

TEST(Comparison, TheMetricsShareTheChanceOfAFalseVerdict) {
    double alpha = 0;
    // With one run a side nothing is equivalent, which has a risk of its own.
    for (const Metric& each : compared({side(1000, 2)[0]}, {side(100, 20, 9)[0]}).metrics)
        alpha += each.judgement.alpha;
    EXPECT_NEAR(alpha, 0.04, 1e-12);
}

TEST(Comparison, CopiesOfARunCountOnce) {
    const Comparison result = compared(std::vector(4, side(1000, 2)[0]), std::vector(4, side(2000, 1)[0]));
    EXPECT_EQ(result.verdict, Verdict::inconclusive);
    EXPECT_EQ(result.before.size(), 1);
    EXPECT_THAT(result.warnings.at(0), HasSubstr("counts once"));
}

TEST(Comparison, ListsWhatDiffersAndNotWhatIsUnknown) {
    auto before = side(1000, 2), after = side(1001, 2);
    before[0].facts = {{"kernel", "6.1"}, {"vm.dirty_ratio", "20"}, {"mount options", "rw"}};
    after[0].facts = {
        {"kernel", "6.12"}, {"vm.dirty_ratio", "20"}, {"vm.new", "1"}, {"postgres.fsync", "on"}};
    const auto differences = compared(before, after).differences;
    ASSERT_EQ(differences.size(), 2);
    EXPECT_THAT(differences[0].after, ElementsAre("6.12"));
    EXPECT_EQ(differences[1].name, "vm.new");
    EXPECT_THAT(differences[1].before, IsEmpty());
}

bool has(const Comparison& comparison, const std::string& name) {
    return std::ranges::count(comparison.metrics, name, &Metric::name) > 0;
}

std::vector<Run> changed(std::vector<Run> runs, const std::function<void(Run&)>& change) {
    std::ranges::for_each(runs, change);
    return runs;
}

TEST(Comparison, AFewPagesOfMemoryAreNoDifference) {
    const auto with_memory = [](const char* bytes) {
        return changed(side(1000, 2), [&](compare::Run& run) { run.facts["machine.memory_bytes"] = bytes; });
    };
    EXPECT_THAT(compared(with_memory("1000000000"), with_memory("1000008192")).differences, IsEmpty());
    EXPECT_EQ(compared(with_memory("1000000000"), with_memory("2000000000")).differences.size(), 1);
}

TEST(Comparison, OtherJobsWaitingIsCountedBySecondsAndNotByTheLoadsTransactions) {
    const auto add_checkpointer = [](compare::Run& run) {
        run.other_jobs = {
            .total = 5000, .by_cause = {{"kernel_writeback", 5000}}, .by_sync_call = {{"fsync", 5000}}};
        run.waiting->total += 5000;
        run.waiting->by_cause["kernel_writeback"] = run.waiting->by_sync_call["fsync"] = 5000;
    };
    const Comparison result =
        compared(changed(side(1000, 2), add_checkpointer), changed(side(100, 20), add_checkpointer));
    EXPECT_NEAR(metric(result, "waiting").judgement.after, 1, 0.01);
    EXPECT_FALSE(has(result, "cause.kernel_writeback"));
    for (const char* name : {"others.waiting", "others.cause.kernel_writeback", "call.fsync"}) {
        EXPECT_EQ(metric(result, name).judgement.after, 500);
        EXPECT_EQ(metric(result, name).unit, "ms/s");
        EXPECT_EQ(metric(result, name).judgement.verdict, Verdict::equivalent);
    }
    EXPECT_EQ(result.reason->cause, "");
}

TEST(Comparison, TimeOnACpuIsNoWaiting) {
    RunWaiting waiting{
        100, 80, {{"cpu", 60}, {"journal", 40}}, {{"running", 50}, {"run_queue", 10}, {"io", 40}}};
    waiting.leave_out_cpu(55);
    EXPECT_EQ(waiting, (RunWaiting{40, 25, {{"journal", 40}}, {{"io", 40}}}));
}

TEST(Comparison, AtAFixedRateThroughputCountsOnlyIfTheRateWasMissed) {
    const auto paced = [](double tps) {
        return changed(side(tps, 2), [](compare::Run& run) { run.add_setting("load.rate", "1000"); });
    };
    EXPECT_FALSE(metric(compared(paced(1000), paced(990)), "tps").primary);
    EXPECT_EQ(compared(paced(1000), paced(700)).verdict, Verdict::worse);
}

std::vector<Run> with_pauses(double mean_ms) {
    return changed(side(1000, 2), [&](compare::Run& run) {
        const double noise = run.figures["tps"] / 1000;
        run.activity = {{"pauses.mean", mean_ms * noise},
                        {"pauses.per_s", 500 / mean_ms * noise},
                        {"disk.write_size", 256 * noise},
                        {"disk.flushes", 0}};
    });
}

TEST(Comparison, NamesWhatTheKernelDidOtherwiseAndLeadsWithIt) {
    const Comparison result = compared(with_pauses(10), with_pauses(100));
    EXPECT_THAT(result.reason->mechanism, ElementsAre("pauses.mean", "pauses.per_s"));
    EXPECT_THAT(result.reason->sentence,
                HasSubstr("the mean pause in balance_dirty_pages rose from 10.0 to 100 ms"));
    const std::string text = comparison_text(result);
    EXPECT_THAT(text, HasSubstr("% rose\n"));
    EXPECT_THAT(text, Not(HasSubstr("flushes")));
    EXPECT_THAT(compared(with_pauses(10), with_pauses(10.1)).reason->mechanism, IsEmpty());
}

TEST(Comparison, TheUserChoosesThePrimaryMetrics) {
    EXPECT_EQ(compared(with_pauses(10), with_pauses(100)).verdict, Verdict::equivalent);
    const Comparison result = *compare_runs(with_pauses(10), with_pauses(100), {.primary = {"*.mean:lower"}});
    EXPECT_EQ(result.verdict, Verdict::worse);
    EXPECT_FALSE(metric(result, "tps").primary);
    EXPECT_THAT(compare_runs(with_pauses(10), with_pauses(100), {.primary = {"pause"}}).error().remedy,
                HasSubstr("pauses.mean"));
}

TEST(Comparison, ASweepIsWorseIfOneStepIs) {
    std::vector steps{compared(side(1000, 2), side(2000, 2)), compared(side(1000, 2), side(1000, 4))};
    steps[0].step = "N=1", steps[1].step = "N=2";
    const Comparison whole = join_steps(steps);
    EXPECT_EQ(whole.verdict, Verdict::worse);
    EXPECT_EQ(metric(whole, "N=1/tps").judgement.verdict, Verdict::better);
    EXPECT_THAT(comparison_text(whole), HasSubstr("N=2: Worse: latency p99 +100%"));
}

TEST(Comparison, FailsWithNothingInCommon) {
    const compare::Run methods{.methods = {{"fdatasync", {{"ops_per_s", 100}}}}};
    EXPECT_FALSE(compare_runs(side(1000, 2), {methods}, {}));
}

Comparison with_hostile_names() {
    auto before = side(3e8, 0.001), after = side(0.5, 4e6, 7e6);
    before[0].facts["kernel"] = "<script>\x1b[2J|*x*\n" + std::string(200, 'w');
    after[0].facts["kernel"] = "6.12";
    after[0].warnings = {std::string(100, 'x')};
    after[1].waiting->by_kind["<b>" + std::string(90, 'k')] = 1e9;
    return compared(before, after);
}

TEST(Render, TextStaysWithin72Columns) {
    auto wild = side(1000, 2, 1e4);
    wild.resize(2);
    wild[1].figures["tps"] = 1e-3;
    for (const Comparison& result : {with_hostile_names(), compared(side(1, 2), wild)}) {
        const std::string text = comparison_text(result);
        for (const std::string_view line : split(text, '\n')) EXPECT_LE(display_width(line), 72) << line;
    }
}

TEST(Render, NamesStayText) {
    const Comparison result = with_hostile_names();
    EXPECT_THAT(comparison_text(result), Not(HasSubstr("\x1b")));
    EXPECT_THAT(comparison_markdown(result), HasSubstr(R"(| kernel | \<script\>\\x1b\[2J\|\*x\*\\nw)"));
    EXPECT_THAT(comparison_html(result), Not(HasSubstr("<script>")));
    EXPECT_THAT(comparison_html(result), Not(HasSubstr("<b>kkk")));
}

}  // namespace
}  // namespace wbt::compare
