#include <gmock/gmock.h>

#include "analysis/output/html_parts.h"
#include "analysis/output/page.h"
#include "analysis/output/text_table.h"
#include "tests/sample/sample_report.h"

namespace wbt {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Page, KeepsNamesAsText) {
    EXPECT_EQ(html_text("<a b='c'>&\"\n\x1b\xff"), "&#60;a b=&#39;c&#39;&#62;&#38;&#34;\\n\\x1b\xef\xbf\xbd");
    EXPECT_THAT(render_page({.script = "0", .data = R"(["</script><!--"])"}),
                HasSubstr(R"(["\u003c/script>\u003c!--"])"));
}

TEST(Page, CarriesTheChartLibraryAndItsLicenceOnlyWithAScript) {
    EXPECT_THAT(render_page({.script = "0"}), HasSubstr("Permission is hereby granted"));
    EXPECT_THAT(render_page({.script = "0"}), Not(HasSubstr("sourceMappingURL")));
    EXPECT_THAT(render_page({}), Not(HasSubstr("<script")));
}

TEST(Exports, TakeAnEmptyReport) {
    EXPECT_THAT(render_html({.verdict = "Nothing ran."}), HasSubstr("<h1>Nothing ran.</h1>"));
    EXPECT_EQ(std::ranges::count(render_csv({}), '\n'), 1);
    EXPECT_THAT(render_perfetto({.verdict = "Nothing ran."}), HasSubstr("Nothing ran."));
}

TEST(Words, GroupThousands) {
    EXPECT_EQ(count_words(2.54), "2.5");
    EXPECT_EQ(count_words(999.6), "1,000");
    EXPECT_EQ(count_words(1234567), "1,234,567");
}

TEST(TextTable, WidensAColumnForItsWidestCellAndLeavesOutAnEmptyOne) {
    EXPECT_EQ(table_text(table_lines({{3, true, 0}, {}, {2}, {.left = true}},
                                     {{"a", "", "1", "x"}, {"A long heading"}, {"é", "", "1000", "xyz"}})),
              "a      1 x\nA long heading\né   1000 xyz\n");
}

TEST(Episodes, JoinConsecutiveSpikesOfOneCause) {
    Report report = sample_report({.seconds = 60});
    for (const int index : {48, 50}) report.intervals[index].spike = true;
    report.intervals[50].culprit = report.intervals[49].culprit;
    report.episodes.clear();
    add_episodes(report);
    const std::vector<Episode>& episodes = report.episodes;
    ASSERT_EQ(episodes.size(), 3);
    EXPECT_EQ(phase_words(report, report.intervals[episodes[0].worst]), "checkpoint sync phase");
    EXPECT_EQ(culprit_words(report, report.intervals[episodes[1].worst]),
              "not explained by waiting on the file system");
    EXPECT_EQ(std::tuple(episodes[2].first, episodes[2].worst, episodes[2].last), std::tuple(49, 49, 50));
    EXPECT_EQ(culprit_words(report, report.intervals[episodes[2].worst]), "kernel writeback (background)");
    EXPECT_EQ(phase_words(report, report.intervals[episodes[2].worst]), "outside any checkpoint");
}

TEST(Stories, JoinTheIncidentsOfOneJobButNotThoseOfAnotherStatement) {
    Report report = sample_report({.seconds = 180});
    ASSERT_EQ(stories_of(report).size(), 2);
    EXPECT_EQ(stories_of(report)[0].repeats.size(), 2);
    Origin other = *report.incidents[1].culprits[0].origin;
    other.task = share(Task{other.task->tid, other.task->name, {.query = "delete from orders"}});
    report.incidents[1].culprits[0].origin = share(other);
    EXPECT_EQ(stories_of(report).size(), 3);
}

TEST(Stories, JoinLikeProcessesWhereNoneHasHalf) {
    std::vector<Part> parts;
    for (const std::uint32_t pid : {1, 2, 3})
        parts.push_back(
            {.origin = share(Origin{Cause::app_flush, Detail::fsync, share(Process{pid, "tar"}), "f"}),
             .ms = 10});
    const Lines lines = blame_lines({}, parts, 30, 3, false);
    ASSERT_EQ(lines.size(), 1);
    EXPECT_EQ(lines[0].share + " " + lines[0].words,
              "100% tar[1] and 2 others like it flushing f with fsync");
}

TEST(Stories, CallATasksOwnFlushesItsOwnCommits) {
    Report report = sample_report({.seconds = 60});
    Incident& incident = report.incidents[0];
    incident.culprits = {report.intervals[0].blame[0]};
    incident.advice.clear();
    EXPECT_THAT(incident_sentence(report, incident),
                HasSubstr("Cause: 100% its own commits: backend[4211] flushing pg_wal/"));
    report.intervals[30].culprit = incident.culprits[0];
    EXPECT_THAT(progress_line(report.intervals[30], {}),
                HasSubstr("<- 94% its own commits (fdatasync) by backend[4211]"));
}

TEST(Verdict, SharesOutOnlyTheIncidentsThatStorageExplains) {
    Report report = sample_report({.seconds = 60});
    report.incidents[0].storage = false;
    report.incidents[0].culprits = {{.origin = share(Origin{Cause::cpu, Detail::run_queue}), .ms = 5000}};
    add_verdict(report);
    EXPECT_THAT(report.verdict,
                HasSubstr("does not explain 1 of them. Kernel writeback caused 100% of the rest."));
}

TEST(Columns, CoverEveryIntervalWithinTheLimitAndKeepTheWorstSpikeApart) {
    for (const int seconds : {50, 100, 101, 199, 1000, 5003}) {
        const Report report = sample_report({.seconds = seconds});
        const std::vector<Episode> episodes = report.episodes;
        const std::vector<Column> columns = columns_of(report.intervals, episodes, 100);
        EXPECT_LE(columns.size(), 100);
        const Interval* next = report.intervals.data();
        const Interval* worst = &report.intervals[episodes[0].worst];
        for (const Column column : columns) {
            EXPECT_EQ(column.data(), next);
            next += column.size();
            if (seconds <= 100 || (column.data() <= worst && worst < next)) {
                EXPECT_EQ(column.size(), 1);
            }
        }
        EXPECT_EQ(next, report.intervals.data() + seconds);
    }
}

}  // namespace
}  // namespace wbt
