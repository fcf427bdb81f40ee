#include <unistd.h>

#include "tests/unit/probe/ring.h"

namespace wbt {
namespace {

class RequestRecords : public Ring {
  protected:
    static wbt_request write_by(const wbt_origin& origin, __u16 cpu = 0) {
        return {.type = WBT_REQUEST, .cpu = cpu, .time = ns(10), .tag = {.origin = origin}};
    }

    void send_short(__u16 cpu, __u8 operation = WBT_OP_WRITE) {
        send(wbt_request{.type = WBT_REQUEST, .operation = operation, .cpu = cpu, .bytes = 512},
             offsetof(wbt_request, tag.origin));
    }

    Origin decoded(const wbt_origin& origin) {
        send(write_by(origin));
        return *only<Request>().origin;
    }

    std::string path_of(__u64 key) { return decoded({.file = key}).path; }
};

TEST_F(RequestRecords, CarryTheirTimesSizeAndOrigin) {
    name(1, {"table", "base"});
    name(2, {"db.service", "system.slice"});
    wbt_actor writer = actor(20, "loader", 2);
    writer.birth = 777;
    send(wbt_request{.type = WBT_REQUEST,
                     .disk = 3,
                     .time = ns(100) + 999,
                     .issued_at = ns(93),
                     .bytes = 8 * kib,
                     .tag = {ns(91), {.actor = writer, .file = 1, .reason = WBT_PERIODIC, .inferred = 1}}});
    const auto request = only<Request>();
    EXPECT_EQ(std::tuple(request.time, request.in_device, request.queued), std::tuple(100000, 7000, 2000));
    EXPECT_EQ(std::tuple(request.disk, request.bytes, request.unfinished), std::tuple(3U, 8 * kib, false));
    EXPECT_EQ(request.origin->path, "/base/table");
    EXPECT_TRUE(request.origin->inferred);
    const Process& process = *request.origin->process;
    EXPECT_EQ(std::tuple(process.pid, process.comm, process.cgroup, process.birth),
              std::tuple(20U, "loader", "/system.slice/db.service", 777U));
}

TEST_F(RequestRecords, KeepTheirOperationAndEachFlag) {
    send(wbt_request{.type = WBT_REQUEST, .operation = WBT_OP_WRITE, .fua = 1});
    send(wbt_request{.type = WBT_REQUEST, .operation = WBT_OP_READ, .failed = 1});
    send(wbt_request{.type = WBT_REQUEST, .operation = WBT_OP_DISCARD, .more = 1});
    send(wbt_request{.type = WBT_REQUEST, .operation = WBT_OP_FLUSH});
    std::vector<std::tuple<Operation, bool, bool, bool>> seen;
    for (const Request& each : all<Request>())
        seen.emplace_back(each.operation, each.fua, each.failed, each.more);
    EXPECT_EQ(seen, (decltype(seen){{Operation::write, true, false, false},
                                    {Operation::read, false, true, false},
                                    {Operation::discard, false, false, true},
                                    {Operation::flush, false, false, false}}));
}

TEST_F(RequestRecords, ABeginningThatWasNotSeenOrLiesAheadGivesNoTime) {
    send(wbt_request{.type = WBT_REQUEST, .time = ns(100)});
    send(wbt_request{.type = WBT_REQUEST, .time = ns(100), .issued_at = ns(101), .tag = {ns(102)}});
    const auto requests = all<Request>();
    ASSERT_EQ(requests.size(), 2U);
    for (const Request& each : requests) EXPECT_EQ(std::tuple(each.in_device, each.queued), std::tuple(0, 0));
}

TEST_F(RequestRecords, AShortOneInheritsTheLastOriginOfItsOwnCpu) {
    send(write_by({actor(20, "first")}, 0));
    send(write_by({actor(21, "second")}, 1));
    send(write_by({actor(22, "of no cpu")}, WBT_NO_CPU));
    send_short(0);
    send_short(1);
    send(write_by({actor(23, "third")}, 0));
    send_short(0);
    std::vector<std::uint32_t> pids;
    for (const Request& request : all<Request>()) pids.push_back(request.origin->process->pid);
    EXPECT_THAT(pids, testing::ElementsAre(20, 21, 22, 20, 21, 23, 23));

    send_short(1);
    EXPECT_EQ(only<Request>().origin->process->pid, 21U) << "also in the next drain";
}

TEST_F(RequestRecords, AShortOneWithNothingBeforeItIsUnexplained) {
    decoded({.actor = actor(20, "first"), .reason = WBT_READ});
    send_short(5);
    const auto request = only<Request>();
    EXPECT_EQ(std::tuple(request.origin->detail, request.origin->process, request.bytes),
              std::tuple(Detail::unknown_origin, nullptr, 512U));
}

TEST_F(RequestRecords, EachPieceOfAMergedOneHasItsOwnOriginAndBytes) {
    for (const __u32 pid : {20, 21, 22}) {
        wbt_request piece = write_by({actor(pid, "writer")});
        piece.bytes = pid * kib;
        piece.more = pid != 22;
        send(piece);
    }
    std::vector<std::tuple<std::uint32_t, std::uint64_t, bool>> seen;
    for (const Request& piece : all<Request>())
        seen.emplace_back(piece.origin->process->pid, piece.bytes, piece.more);
    EXPECT_EQ(seen, (decltype(seen){{20, 20 * kib, true}, {21, 21 * kib, true}, {22, 22 * kib, false}}));
}

TEST_F(RequestRecords, OnlyTheThrottlesWorkerMarksThemLimitedAndNeverAFlush) {
    name(1, {"batch"});
    wbt_request record = write_by({});
    record.tag.io_cgroup = 1;
    record.tag.work_function = throttle_at;
    send(record);
    send_short(0, WBT_OP_FLUSH);
    send_short(0);
    record.tag.work_function = wait_at;
    send(record);
    std::vector<std::string> cgroups;
    for (const Request& request : all<Request>()) cgroups.push_back(request.limited_cgroup);
    EXPECT_THAT(cgroups, testing::ElementsAre("/batch", "", "/batch", ""));
}

TEST_F(RequestRecords, EachReasonHasItsCauseAndDetail) {
    const std::map<int, std::string> meanings{{WBT_UNKNOWN, "unexplained unknown_origin"},
                                              {WBT_BY_CALL, "app_flush fsync"},
                                              {WBT_O_SYNC, "app_flush o_sync"},
                                              {WBT_DIRECT_WRITE, "other_io direct_write"},
                                              {WBT_READ, "other_io read"},
                                              {WBT_DISCARD, "other_io discard"},
                                              {WBT_SWAP, "other_io swap"},
                                              {WBT_JOURNAL_COMMIT, "journal commit"},
                                              {WBT_JOURNAL_METADATA, "journal metadata"},
                                              {WBT_ORDERED_DATA, "journal ordered_data"},
                                              {WBT_JOURNALED_DATA, "journal journaled_data"},
                                              {WBT_LOG_SPACE, "journal log_space"},
                                              {WBT_BACKGROUND, "kernel_writeback background"},
                                              {WBT_VMSCAN, "kernel_writeback vmscan"},
                                              {WBT_KERNEL_SYNC, "kernel_writeback sync"},
                                              {WBT_PERIODIC, "kernel_writeback periodic"},
                                              {WBT_LAPTOP_TIMER, "kernel_writeback laptop_timer"},
                                              {WBT_FS_FREE_SPACE, "kernel_writeback fs_free_space"},
                                              {WBT_FOREIGN_FLUSH, "kernel_writeback foreign_flush"},
                                              {WBT_DONTCACHE, "kernel_writeback dontcache"},
                                              {WBT_OTHER_WRITEBACK, "kernel_writeback other"}};
    for (__u8 reason = 0; reason <= WBT_OTHER_WRITEBACK; ++reason) {
        const Origin origin = decoded({.reason = reason, .call = WBT_CALL_FSYNC});
        EXPECT_EQ(name_of(origin.cause) + " " + name_of(origin.detail), meanings.at(reason));
    }
}

TEST_F(RequestRecords, AFlushIsNamedAfterItsCall) {
    const std::map<wbt_call, std::string> details{{WBT_CALL_CLOSE, "close"},
                                                  {WBT_CALL_RENAME, "rename"},
                                                  {WBT_CALL_FADVISE, "fadvise"},
                                                  {WBT_CALL_UMOUNT, "umount"},
                                                  {WBT_CALL_FREEZE, "freeze"},
                                                  {WBT_CALL_EXIT, "close"},
                                                  {WBT_CALL_SYNC_FILE_RANGE, "sync_file_range"},
                                                  {WBT_CALL_FDATASYNC, "fdatasync"},
                                                  {WBT_CALL_MSYNC, "msync"},
                                                  {WBT_CALL_SYNCFS, "syncfs"},
                                                  {WBT_CALL_SYNC, "sync"}};
    for (const auto& [call, detail] : details)
        EXPECT_EQ(name_of(decoded({.reason = WBT_BY_CALL, .call = static_cast<__u8>(call)}).detail), detail);
}

TEST_F(RequestRecords, UnknownValuesCostOnlyThemselves) {
    send(wbt_commit{.type = 200});
    const Origin origin = decoded({.actor = actor(20, "writer"), .file = 99, .reason = 200, .inferred = 1});
    EXPECT_EQ(std::tuple(origin.cause, origin.detail, origin.inferred),
              std::tuple(Cause::unexplained, Detail::unknown_origin, false));
    EXPECT_EQ(std::tuple(origin.process->pid, origin.path), std::tuple(20U, ""));
    EXPECT_EQ(decoded({.reason = WBT_BY_CALL, .call = WBT_CALL_SYNC + 1}).detail, Detail::other);
}

TEST_F(RequestRecords, APathSaysWhatItLacks) {
    name(1, {});
    name(2, {"file", "deep"}, 0, false);
    name(3, {"file", "data"}, 4000U << 20 | 70000);
    EXPECT_EQ(path_of(1), "/");
    EXPECT_EQ(path_of(2), ".../deep/file");
    EXPECT_EQ(path_of(3), "[4000:70000]/data/file") << "a device that is not mounted here";
}

TEST_F(RequestRecords, NamesAreAskedForAgainAGenerationBeforeTheyAreForgotten) {
    name(1, {"first"});
    name(2, {"second"});
    auto fill_until = [&, key = __u64{10}](int wanted) mutable {
        for (; renewals < wanted && key < 10000; decoder.drain()) name(++key, {std::string(4000, 'x')});
        return renewals;
    };
    ASSERT_EQ(fill_until(1), 1);
    EXPECT_EQ(path_of(1), "/first");
    ASSERT_EQ(fill_until(2), 2);
    EXPECT_EQ(path_of(2), "");
}

TEST_F(RequestRecords, TheFirstFinderThatKnowsAProcessGivesItsRole) {
    EXPECT_EQ(decoded({actor(7, "postgres")}).process->role, "checkpointer");
    EXPECT_EQ(decoded({actor(8, "postgres")}).process->role, "backend");
    EXPECT_EQ(decoded({actor(8, "gzip")}).process->role, "");
}

TEST_F(RequestRecords, ANameThatFillsItsFieldEndsThere) {
    EXPECT_EQ(decoded({actor(20, "0123456789abcdef", 'x')}).process->comm, "0123456789abcdef");
}

TEST_F(RequestRecords, AUserStackEndsAtItsLastKnownFunction) {
    user_stacks[4] = {reinterpret_cast<std::uint64_t>(&getppid) + 1, 16, 32};
    const Origin origin = decoded({.actor = actor(getpid(), "test"), .user_stack = 5});
    ASSERT_NE(origin.user_stack, nullptr);
    EXPECT_THAT(origin.user_stack->frames, testing::ElementsAre(testing::HasSubstr("getppid")));
    EXPECT_EQ(decoded({.user_stack = 5}).user_stack, nullptr) << "without a process";
}

}  // namespace
}  // namespace wbt
