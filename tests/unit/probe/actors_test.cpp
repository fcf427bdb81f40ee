#include "tests/unit/probe/ring.h"

namespace wbt {
namespace {

class Actors : public Ring {
  protected:
    wbt_actor announce(__u32 pid, __u32 tid, __u32 key, std::string_view name) {
        wbt_task task{.type = WBT_TASK, .key = key, .pid = pid, .tid = tid};
        std::memcpy(task.name, name.data(), name.size());
        send(task);
        wbt_actor made = actor(pid, "db");
        made.task = key;
        return made;
    }

    void write(const wbt_actor& by, __u8 call, __u64 file = 0) {
        send(
            wbt_request{.type = WBT_REQUEST,
                        .cpu = WBT_NO_CPU,
                        .tag = {.queued_at = 1,
                                .origin = {.actor = by, .file = file, .reason = WBT_BY_CALL, .call = call}}});
    }
};

TEST_F(Actors, ThreadsShareTheirProcessAndAnUnknownKeyIsNoThread) {
    write(announce(nobody, 5, 1, "flush"), WBT_CALL_FSYNC);
    wbt_actor other = announce(nobody, 6, 3, "sixteen letters!");
    write(other, WBT_CALL_FSYNC);
    other.task = 9;
    write(other, WBT_CALL_FSYNC);
    const auto requests = all<Request>();
    EXPECT_EQ(requests.at(0).origin->task->name, "flush");
    EXPECT_EQ(requests.at(1).origin->task->name, "sixteen letters!");
    EXPECT_EQ(requests.at(2).origin->task, nullptr);
    EXPECT_EQ(requests[0].origin->process, requests[1].origin->process);
}

TEST_F(Actors, AHelpersRequestIsItsClients) {
    wbt_session session{.task = {.type = WBT_TASK, .key = 3, .pid = nobody + 1, .tid = nobody + 1},
                        .client = announce(nobody, nobody, 1, "db")};
    send(session);
    wbt_actor helper = actor(nobody + 1, "db");
    helper.task = 3;
    write(helper, WBT_CALL_READ);
    EXPECT_EQ(only<Request>().origin->process->pid, nobody);
}

TEST_F(Actors, OnlyAFlushOfEverythingNamesTheDirtier) {
    send(wbt_dirtier{.type = WBT_DIRTIER, .file = 4, .actor = actor(nobody, "cp")});
    write(actor(nobody + 1, "sync"), WBT_CALL_SYNCFS, 4);
    write(actor(nobody + 1, "sync"), WBT_CALL_FSYNC, 4);
    const auto requests = all<Request>();
    EXPECT_EQ(requests.at(0).origin->dirtier->comm, "cp");
    EXPECT_EQ(requests.at(1).origin->dirtier, nullptr);
}

TEST_F(Actors, ASleepFromBeforeTheTraceCountsFromItsStart) {
    decoder.begin(100 * millisecond);
    send(wbt_wakeup{.type = WBT_WAKEUP,
                    .time = ns(130),
                    .sleeper = actor(nobody, "a"),
                    .waker = actor(nobody, "a"),
                    .tid = 5,
                    .waker_tid = 6});
    const auto wakeup = only<Wakeup>();
    EXPECT_EQ(wakeup.duration, 30 * millisecond);
    EXPECT_EQ(std::pair(wakeup.site->tid, wakeup.waker->tid), std::pair(5U, 6U));
}

TEST_F(Actors, OldThreadsAreForgottenAndAskedForAgain) {
    const wbt_actor first = announce(nobody, 5, 1, "a");
    for (__u32 key = 2; key < 70000; ++key) announce(nobody, 5, key, "a");
    write(first, WBT_CALL_FSYNC);
    EXPECT_EQ(only<Request>().origin->task, nullptr);
    EXPECT_EQ(renewals, 2);
}

}  // namespace
}  // namespace wbt
