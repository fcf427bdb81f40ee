// Requests that their submitter waits for without sleeping.
#include "tests/unit/probe/ring.h"

namespace wbt {
namespace {

class AsyncRequests : public Ring {
  protected:
    static wbt_origin by_thread(__u32 tid) {
        return {.actor = actor(40, "mariadbd"),
                .file = 9,
                .waiter = tid,
                .reason = WBT_READ,
                .call = WBT_CALL_IO_SUBMIT,
                .awaited = 1};
    }

    static wbt_request lasting(__u64 queued_us, __u64 in_device_us) {
        return {.type = WBT_REQUEST,
                .disk = 2,
                .time = ns(100),
                .issued_at = ns(100) - in_device_us * 1000,
                .tag = {ns(100) - (queued_us + in_device_us) * 1000, by_thread(41)}};
    }
};

TEST_F(AsyncRequests, NameTheirWaiterFromAMillisecondOnAlsoWhenTheOriginIsLeftOut) {
    name(9, {"ibdata1"});
    send(lasting(400, 599));
    send(lasting(400, 600), offsetof(wbt_request, tag.origin));
    const std::vector<Request> requests = all<Request>();
    EXPECT_EQ(requests.at(0).waiter, nullptr);
    ASSERT_NE(requests.at(1).waiter, nullptr);
    const Site& site = *requests[1].waiter;
    EXPECT_EQ(std::tuple(site.process->pid, site.tid, site.call, site.path, site.disks, site.victim),
              std::tuple(40U, 41U, CallName::io_submit, "/ibdata1", 4U, true));
    EXPECT_EQ(requests[1].origin->user_stack, nullptr);
}

TEST_F(AsyncRequests, AreSightedWhetherOrNotTheyHaveReachedTheDisk) {
    awaited = {{{ns(500)}, ns(400), by_thread(41)}, {{0}, ns(800), by_thread(42)}};
    decoder.sight_unfinished(second, 50 * millisecond);
    std::vector<std::tuple<std::uint32_t, Micros, Micros, bool>> seen;
    for (const Request& request : all<Request>())
        seen.emplace_back(request.waiter->tid, request.queued, request.in_device, request.unfinished);
    EXPECT_EQ(seen, (decltype(seen){{41, 100000, 500000, true}, {42, 200000, 0, true}}));
}

}  // namespace
}  // namespace wbt
