#include <gmock/gmock.h>

#include "analysis/output/columns.h"
#include "analysis/output/csv.h"
#include "analysis/output/html.h"
#include "analysis/output/page.h"
#include "analysis/output/perfetto.h"
#include "analysis/redaction/pseudonyms.h"
#include "analysis/redaction/redact.h"
#include "analysis/report/words.h"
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

TEST(Episodes, JoinConsecutiveSpikesOfOneCause) {
    Report report = sample_report({.seconds = 60});
    for (const int index : {48, 50}) report.intervals[index].spike = true;
    report.intervals[50].culprit = report.intervals[49].culprit;
    const std::vector<Episode> episodes = worst_episodes(report, 10);
    ASSERT_EQ(episodes.size(), 3);
    EXPECT_EQ(time_words(episodes[0]), "50–51 s");
    EXPECT_EQ(culprit_words(report, episodes[0]), "kernel writeback (background)");
    EXPECT_EQ(phase_words(report, episodes[0]), "outside any checkpoint");
    EXPECT_EQ(phase_words(report, episodes[1]), "checkpoint sync phase");
    EXPECT_EQ(culprit_words(report, episodes[2]), "not explained by waiting on the file system");
}

TEST(Episodes, ASecondWithoutTransactionsIsTheWorst) {
    Report report = sample_report({.seconds = 60, .traced = false});
    report.intervals[30].load = {.duration = second};
    EXPECT_EQ(time_words(worst_episodes(report, 1).at(0)), "31 s");
}

TEST(Columns, CoverEveryIntervalWithinTheLimitAndKeepTheWorstSpikeApart) {
    for (const int seconds : {50, 100, 101, 199, 1000, 5003}) {
        const Report report = sample_report({.seconds = seconds});
        const std::vector<Episode> episodes = worst_episodes(report, 500);
        const std::vector<Column> columns = columns_of(report.intervals, episodes, 100);
        EXPECT_LE(columns.size(), 100);
        const Interval* next = report.intervals.data();
        for (const Column column : columns) {
            EXPECT_EQ(column.data(), next);
            next += column.size();
            if (seconds <= 100 || (column.data() <= episodes[0].worst && episodes[0].worst < next)) {
                EXPECT_EQ(column.size(), 1);
            }
        }
        EXPECT_EQ(next, report.intervals.data() + seconds);
    }
}

TEST(Pseudonyms, KeepWhatEverySystemHas) {
    Pseudonyms names;
    for (const char* path : {"pg_wal/000000010000000A00000031", "/var/lib/postgresql/base/16384/16397_fsm",
                             "base/5/16397.1", "global/pg_control", "pg_xact/00A1", "/dev/nvme0n1p2", "dm-3",
                             "/", "PG_15_202209061/5/16400", "pg_wal/xlogtemp.4211", ""}) {
        EXPECT_EQ(names.path(path), path);
    }
    for (const char* comm : {"postgres", "kworker/u8:2", "jbd2/sda1-8"}) EXPECT_EQ(names.program(comm), comm);
}

TEST(Pseudonyms, AreConsistent) {
    Pseudonyms names;
    EXPECT_EQ(names.path("/srv/acme/4711/000012.sst"), "/srv/name1/name2/name3.sst");
    EXPECT_EQ(names.path("base/acme/"), "base/name1/");
    EXPECT_EQ(names.program("billing"), "program1");
    EXPECT_EQ(names.program("billing job"), "program2");
    EXPECT_EQ(names.program("postgres sh"), "program3");
    EXPECT_EQ(names.text("billing[7] and billing job (no billings) did I/O on /srv/acme/new."),
              "program1[7] and program2 (no billings) did I/O on /srv/name1/name4.");
}

TEST(Redact, LeavesNoNameInAnyExport) {
    for (const std::string name : {"acme", "my acme\n\xff", "acme.example.com", "7acme"}) {
        const Report report = sample_report({.name = name});
        const Report hidden = redact(report);
        for (const auto render : {render_html, render_csv, render_perfetto}) {
            EXPECT_NE(render(report).find("acme"), std::string::npos);
            EXPECT_EQ(render(hidden).find("acme"), std::string::npos) << name;
        }
        EXPECT_EQ(hidden.intervals[0].load->line, "");
        EXPECT_THAT(hidden.processes[0].process->cgroup, testing::MatchesRegex("/system.slice/name[0-9]"));
        EXPECT_EQ(hidden.metadata.settings.at("postgres.relation.base/5/16397"), "table1");
    }
}

TEST(Redact, KeepsWhatAListNeeds) {
    const Report hidden = redact(sample_report());
    EXPECT_EQ(call_words(hidden.metadata, *hidden.stalls[0].site),
              "fdatasync(pg_wal/000000010000000A00000031)");
    EXPECT_EQ(source_words(hidden.metadata, hidden.stalls[0].blame[0]),
              "412 MiB of name1.db, dirtied by program1[77]");
    EXPECT_EQ(hidden.metadata.settings.at("postgres.checkpoint_flush_after"), "256kB");
    EXPECT_EQ(hidden.metadata.file_systems[0].options, "rw,data=ordered,commit=5,usrjquota=name1.db");
}

TEST(Redact, HidesInputFilesInWarnings) {
    const Report report{.warnings = {"logs/acme: line 3 was skipped", "acme has no time zone"}};
    EXPECT_THAT(redact(report, {"logs/acme"}).warnings,
                testing::ElementsAre("name1/name2: line 3 was skipped", "name2 has no time zone"));
}

}  // namespace
}  // namespace wbt
