#include <gmock/gmock.h>

#include "userspace/load/processes.h"

namespace wbt::load {
namespace {

TEST(Lists, FilesAreSpeltAsTheyAreRead) {
    const auto files = parse_files(" 96MB, 3X20mb/16kB ");
    ASSERT_TRUE(files);
    EXPECT_EQ(files->size(), 4U);
    EXPECT_EQ(spell_files(*files), "96MB,3x20MB/16kB");
    for (const char* wrong : {"", "0x1MB", "1kB", "513x1MB", "1MB/1kB", "64GB", "x"})
        EXPECT_FALSE(parse_files(wrong)) << wrong;
}

TEST(Lists, WritersAreSpeltAsTheyAreRead) {
    const std::string text =
        "fsync,size=40MB,at=2s,blocks;read,size=1GB,at=0,over=10s,steps=100,run=128kB,stops";
    const auto writers = parse_writers(text);
    ASSERT_TRUE(writers);
    EXPECT_EQ(spell_writers(*writers), text);
    for (const char* wrong : {"fsync", "sync,size=1MB", "fsync,size=1MB,steps=0", "fsync,size=1MB,when=2s"})
        EXPECT_FALSE(parse_writers(wrong)) << wrong;
}

TEST(FileShape, LeavesOnePageBetweenRunsOfTheMeanLength) {
    const FileShape file{1000 * data_page_size, 20 * kib};
    int runs = 1;
    for (std::uint64_t page = 1; page < file.pages(); ++page)
        runs += file.position(page) != file.position(page - 1) + 1;
    EXPECT_EQ(runs, 400);
    EXPECT_EQ(file.file_size(), 1399 * data_page_size);
}

TEST(Schedule, AHeadStartIsCaughtUpAtOnce) {
    const LoadOptions options{
        .checkpoint = {.interval = 10 * second, .completion_target = 0.5, .head_start = second}};
    EXPECT_LT(checkpoint_lead(options, 0.19, 0, 0), 0);
    EXPECT_GT(checkpoint_lead(options, 0.21, 0, 0), 0);
}

}  // namespace
}  // namespace wbt::load
