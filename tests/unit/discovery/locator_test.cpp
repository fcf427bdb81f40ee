#include "userspace/servers/locator.h"

#include <gmock/gmock.h>

namespace wbt {
namespace {

TEST(TakeNamed, ReadsEachServersSpellingAndKeepsNothingElse) {
    Settings settings;
    take_named(
        "[mysqld]\r\nSync-Binlog = 0 # was 1\r\n  syncPeriodSecs: \"30\"\nappendfsync everysec\nrequirepass "
        "secret\n"
        "#max_binlog_size=1\n--max-binlog-size=4M\n--no-defaults\nappendfsync always",
        "sync_binlog syncPeriodSecs appendfsync max_binlog_size no_defaults", settings);
    EXPECT_EQ(settings, (Settings{{"sync_binlog", "0"},
                                  {"syncPeriodSecs", "30"},
                                  {"appendfsync", "always"},
                                  {"max_binlog_size", "4M"},
                                  {"no_defaults", ""}}));
}

}  // namespace
}  // namespace wbt
