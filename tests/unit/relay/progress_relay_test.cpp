#include "userspace/relay/progress_relay.h"

#include <gmock/gmock.h>

namespace wbt {
namespace {

TEST(ProgressRelay, KnowsACommandThatPrintsProgress) {
    EXPECT_TRUE(prints_progress({"/usr/bin/pgbench", "-T", "5", "-P", "1"}));
    EXPECT_TRUE(prints_progress({"sudo", "-u", "postgres", "pgbench", "-nP1"}));
    EXPECT_TRUE(prints_progress({"sh", "-c", "pgbench --progress=1 shop"}));
    EXPECT_TRUE(prints_progress({"sysbench", "fileio", "--report-interval=1", "run"}));
    EXPECT_FALSE(prints_progress({"pgbench", "-i", "-UPaul"}));
    EXPECT_FALSE(prints_progress({"rsync", "-P", "a", "pgbench"}));
}

TEST(ProgressRelay, OtherLinesKeepTheirPlace) {
    std::string shown;
    std::vector<LoadSample> samples;
    auto relay = ProgressRelay::open([&](int, std::string_view text) { shown += text; }).value();
    ASSERT_TRUE(write_all(relay->command_fd(STDERR_FILENO),
                          "vacuum\nprogress: 1.0 s, 5.0 tps, lat 2.000 ms stddev 1.000\nclient 0 aborted\n"
                          "progress: 2.0 s, 7.0 tps, lat 2.000 ms stddev 1.000\nno newline",
                          "the pipe"));
    relay->start([&](const Event& event) { samples.push_back(*std::get<Boxed<LoadSample>>(event)); });
    relay->stop();
    ASSERT_EQ(samples.size(), 2);
    EXPECT_EQ(samples[1].transactions, 7);
    EXPECT_EQ(shown, "vacuum\n");
    relay->release(samples[0], [](int stream) { return stream == STDERR_FILENO ? "blamed" : ""; });
    EXPECT_EQ(shown, "vacuum\nblamed\nclient 0 aborted\n");
    relay->flush();
    EXPECT_THAT(
        shown, testing::EndsWith("aborted\nprogress: 2.0 s, 7.0 tps, lat 2.000 ms stddev 1.000\nno newline"));
}

}  // namespace
}  // namespace wbt
