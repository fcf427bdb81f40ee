#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "analysis/output/phrases.h"
#include "analysis/redaction/members.h"
#include "analysis/redaction/pseudonyms.h"
#include "analysis/redaction/redact.h"
#include "tests/sample/sample_report.h"

namespace wbt {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Pseudonyms, KeepWhatEverySystemHas) {
    Pseudonyms names;
    for (const char* path :
         {"pg_wal/000000010000000A00000031", "/var/lib/postgresql/base/16384/16397_fsm", "base/5/16397.1",
          "global/pg_control", "pg_xact/00A1", "/dev/nvme0n1p2", "dm-3", "/dev/sdaa1", "ceph", "/",
          "PG_15_202209061/5/16400", "pg_wal/xlogtemp.4211", ""}) {
        EXPECT_EQ(names.path(path), path);
    }
    for (const char* comm : {"postgres", "kworker/u8:2", "jbd2/sda1-8"}) EXPECT_EQ(names.program(comm), comm);
}

TEST(Pseudonyms, HideFoldersThatAreSpeltLikeDevices) {
    Pseudonyms names;
    EXPECT_EQ(names.path("/srv/sdks/vdev/md5"), "/srv/name1/name2/name3");
    EXPECT_EQ(names.path("/sys/block/sdks/queue"), "/sys/block/sdks/queue");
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
        EXPECT_EQ(hidden.metadata.servers.at("postgres").relations.at("base/5/16397"), "table1");
    }
}

TEST(Redact, KeepsWhatAListNeeds) {
    const Report hidden = redact(sample_report());
    EXPECT_EQ(call_words(hidden.metadata, *hidden.stalls[0].site),
              "fdatasync(pg_wal/000000010000000A00000031)");
    EXPECT_EQ(
        part_words(hidden.metadata, hidden.stalls[0].blame[0]),
        "kernel writeback (background) of 412 MiB of name1.db, dirtied by program1[77] thread program2");
    EXPECT_EQ(settings_of(hidden).at("postgres.checkpoint_flush_after"), "256kB");
    EXPECT_EQ(hidden.metadata.file_systems[0].options, "rw,data=ordered,commit=5,usrjquota=name1.db");
}

TEST(Redact, HidesInputFilesInWarnings) {
    const Report report{.warnings = {"logs/acme: line 3 was skipped", "acme has no time zone"}};
    EXPECT_THAT(redact(report, {"logs/acme"}).warnings,
                testing::ElementsAre("name1/name2: line 3 was skipped", "name2 has no time zone"));
}

TEST(Pseudonyms, HideVolumesInLayersAndInKernelThreads) {
    Pseudonyms names;
    EXPECT_EQ(names.path("/dev/mapper/acme-orders"), "/dev/mapper/name1");
    EXPECT_EQ(names.layer("dm-0 (acme-orders)"), "dm-0 (name1)");
    EXPECT_EQ(names.layer("md127 (raid1)"), "md127 (raid1)");
    EXPECT_EQ(names.layer("md_acme (raid1)"), "name2 (raid1)");
    EXPECT_EQ(names.layer("nvme0n1p2"), "nvme0n1p2");
    EXPECT_EQ(names.program("kworker/R-acme"), "kworker/R-name3");
    EXPECT_EQ(names.program("kworker/0:1H+xfs-log/acme"), "kworker/0:1H+xfs-log/name3");
    EXPECT_EQ(names.program("jbd2/dm-0-8"), "jbd2/dm-0-8");
    EXPECT_EQ(names.text("by kworker/R-acme"), "by kworker/R-name3");
}

TEST(Pseudonyms, LeaveOutWhatAnotherProgramSaid) {
    EXPECT_EQ(Pseudonyms().text("files have no table names: psql: error: role \"acme\" does not exist"),
              "files have no table names: psql: (left out)");
}

TEST(Pseudonyms, FindPathsThatOnlyASentenceCites) {
    EXPECT_EQ(Pseudonyms().text("not marked (cannot open /opt/Big Acme, Inc/run: I/O error)"),
              "not marked (cannot open /opt/name1/run: I/O error)");
    EXPECT_EQ(Pseudonyms().text("pg_tblspc/acme leads nowhere; /srv/a and /srv/b do."),
              "pg_tblspc/name1 leads nowhere; /srv/name2 and /srv/name3 do.");
}

TEST(Pseudonyms, LeaveOurWordsAloneWhenATableHasOneForAName) {
    Pseudonyms names;
    EXPECT_EQ(names.name("table", "disk"), "table1");
    EXPECT_EQ(names.text("its disk is not traced"), "its disk is not traced");
}

static_assert(!std::is_assignable_v<PublicText&, PathText> &&
              !std::is_convertible_v<ProgramText, PublicText>);

TEST(Pseudonyms, KeepOnlyValuesThatCannotBeNames) {
    Pseudonyms names;
    for (const char* value :
         {"256 kB", "-1", "0.9", "ON", "immediate force wait", "wait_before,write", "1e+06"})
        EXPECT_EQ(names.value(value), value);
    for (const char* value : {"10.0.0.7", "7acme", "on acme"})
        EXPECT_THAT(names.value(value), HasSubstr("value"));
}

TEST(Redact, KeepsAUserStackOnlyOfPublicCode) {
    for (const auto& [comm, kept] : {std::pair{"postgres", true}, {"java", false}, {"billing", false}}) {
        const OriginRef origin =
            share(Origin{.process = share(Process{1, comm}), .user_stack = share(Stack{{"main"}})});
        EXPECT_EQ(redact({.blame = {{origin}}}).blame[0].origin->user_stack != nullptr, kept) << comm;
    }
}

// Gives every list, map, pointer and optional one element, and every string a word that says if it is public.
struct Filler {
    template <Privacy privacy>
    void operator()(Text<privacy>& text) const {
        // Each is its own, so that none is hidden only because another field taught the redactor its word.
        static int count = 0;
        const char* lead = privacy == Privacy::mount_options ? "subvol="
                           : privacy == Privacy::sentence    ? "/"
                                                             : "";
        text = privacy == Privacy::open
                   ? "overt"
                   : fmt::format("{}canary{}x{}", lead, static_cast<int>(privacy), ++count);
    }
    template <class T>
    void operator()(std::shared_ptr<const T>& shared) const {
        T value;
        (*this)(value);
        shared = share(std::move(value));
    }
    template <class Key, class Value>
    void operator()(std::map<Key, Value>& entries) const {
        Key key{};
        (*this)(key);
        (*this)(entries[key]);
    }
    template <class T>
    void operator()(T& value) const {
        if constexpr (requires { value.emplace_back(); }) {
            (*this)(value.emplace_back());
        } else if constexpr (requires { value.emplace(); }) {
            (*this)(value.emplace());
        } else if constexpr (std::same_as<T, bool> || std::same_as<T, double>) {
            value = 1;
        } else if constexpr (std::is_class_v<T> && !std::ranges::range<T>) {
            for_each_member(value, *this);
        }
    }
};

Report full_report() {
    Report report;
    Filler()(report);
    report.metadata.servers["postgres"] = report.metadata.servers["overt"];
    return report;
}

std::string rendered(const Report& report, Format format) {
    std::string all;
    EXPECT_TRUE(write_report(report, format, {}, [&](std::string_view piece) -> Result<void> {
        all += piece;
        return {};
    }));
    return all;
}

TEST(Redact, ACanaryInEveryStringReachesNoFormat) {
    for (const std::string& name : names_of(Format{})) {
        const Format format = *enum_named<Format>(name);
        EXPECT_THAT(rendered(full_report(), format), HasSubstr("canary")) << name;
        EXPECT_THAT(rendered(redact(full_report()), format), Not(HasSubstr("canary"))) << name;
    }
}

// Add a field to this list only if no user can choose its words.
TEST(Redact, LeavesOnlyTheseStringsAsTheyAre) {
    std::set<std::string> fields;
    const Json leaves = Json::parse(rendered(redact(full_report()), Format::json)).flatten();
    for (const auto& leaf : leaves.items()) {
        Json::json_pointer path(leaf.key());
        if (leaf.value() == "overt")
            fields.insert(path.back() == "0" ? path.parent_pointer().back() : path.back());
    }
    EXPECT_THAT(fields, testing::UnorderedElementsAre("verdict", "kernel", "command", "version", "model",
                                                      "scheduler", "load.source", "role", "lock", "meaning",
                                                      "stack", "step", "kind", "server", "price", "rule",
                                                      "work", "changed", "fitted", "not_fitted"));
}

}  // namespace
}  // namespace wbt
