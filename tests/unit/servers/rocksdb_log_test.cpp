#include <fmt/core.h>
#include <gmock/gmock.h>

#include "analysis/servers/rocksdb/log.h"

namespace wbt {
namespace {

std::string log_line(double seconds, int thread, std::string_view message) {
    return fmt::format("2025/03/04-10:15:{:09.6f} {} {}", seconds, thread, message);
}

std::vector<std::pair<std::string, double>> kinds_and_ms(const std::vector<std::string>& lines,
                                                         Micros more = 0) {
    std::vector<std::pair<std::string, double>> found;
    const auto sink = [&](const LogStamp&, const Notice& notice) {
        found.emplace_back(notice.kind, to_ms(notice.duration));
    };
    const auto reader = rocksdb::read_notices();
    for (const std::string& line : lines) EXPECT_TRUE(reader->read(line, sink)) << line;
    reader->finish(more, sink);
    return found;
}

constexpr std::string_view stop =
    "[WARN] [db/column_family.cc:944] [default] Stopping writes because we have 2 immutable memtables";
constexpr std::string_view slow =
    "[WARN] [default] Stalling writes because we have 20 level-0 files rate 16777216";
constexpr std::string_view flushed = "[db/flush.cc:299] [default] Level summary: files[1 0 0] max score 0.25";

TEST(RocksDbLog, AStallLastsUntilAJobEndsWithoutRenewingIt) {
    using testing::Pair;
    EXPECT_THAT(kinds_and_ms({log_line(0, 8, flushed), log_line(1, 7, stop), log_line(2, 8, slow),
                              log_line(2.001, 8, flushed), log_line(3, 9, "[other] Level summary: files[1]"),
                              log_line(5, 9, "[default] compacted to: files[0 1]"), log_line(9, 8, flushed)}),
                testing::ElementsAre(Pair("memtables", 1000), Pair("level0", 3000)));
}

TEST(RocksDbLog, AStallThatIsUnderWayCountsUpToNow) {
    EXPECT_THAT(kinds_and_ms({log_line(0, 8, flushed), log_line(1, 7, stop)}, 4 * second),
                testing::ElementsAre(testing::Pair("memtables", 4000)));
}

TEST(RocksDbLog, StallsThatGrepPickedHaveNoLength) {
    using testing::Pair;
    EXPECT_THAT(kinds_and_ms({"db/LOG:12:" + log_line(1, 7, stop), "db/LOG:90:" + log_line(50, 7, stop),
                              fmt::format("[2025/03/04 10:15:55.118 +00:00][3]{}", slow)},
                             1),
                testing::ElementsAre(Pair("memtables", 0), Pair("memtables", 0), Pair("level0", 0)));
}

}  // namespace
}  // namespace wbt
