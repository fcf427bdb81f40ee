#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/unit/attribution/scene.h"

namespace wbt {
namespace {

// Requests, sleeps and calls at random, with wakers that form chains and cycles. Everyone waits on
// disk 0, and `bystander` works on disk 1 alone.
void fill_at_random(Scene& scene, std::uint32_t seed, const OriginRef& bystander) {
    const std::vector<std::vector<PublicText>> stacks{{"__filemap_fdatawait_range"},
                                                      {"jbd2_log_wait_commit"},
                                                      {"balance_dirty_pages"},
                                                      {"xfs_ilock"},
                                                      {"xfs_log_force_seq"},
                                                      {"do_get_write_access"},
                                                      {"percpu_rwsem_wait"},
                                                      {"ioc_rqos_throttle"},
                                                      {"nothing_known"},
                                                      {"blk_mq_get_tag"}};
    const std::vector<OriginRef> origins{
        scene.own, scene.bulk, share(Origin{Cause::journal, Detail::commit}),
        share(Origin{Cause::kernel_writeback, Detail::periodic, scene.culprit, "/log"})};
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    const auto length = [&] { return (1 + below(1000)) * (below(8) == 0 ? 1.0 : 0.01); };

    for (int count = 0; count < 150; ++count) {
        const double issued = below(3000);
        const std::uint32_t disk = below(2);
        Request& request =
            scene.request(issued, issued + length(), disk == 1 ? bystander : origins[below(origins.size())],
                          (4 * kib) << below(10), disk, static_cast<Operation>(below(4)));
        if (below(20) == 0) request.limited_cgroup = disk == 1 ? "/bystander" : "/";
        request.unfinished = below(30) == 0;
    }
    if (below(3) == 0)
        scene.events.emplace_back(Loss{Scene::at(below(3000)), Scene::span(5), 1, "ring_full"});
    for (std::uint32_t tid = 1; tid <= 4; ++tid) {
        const SiteRef site = share(Site{process(tid, "worker"), tid, CallName::fsync, "/file", 1, true});
        for (double time = 0; time < 3000; time += length()) {
            const double began = time;
            const bool hooked = below(2) == 0;
            for (std::uint32_t sleeps = below(4), index = 0; index < sleeps; ++index) {
                const double from = time + 0.01 * below(50);
                time = from + length();
                Sleep& sleep = scene.sleep(from, time, site, stacks[below(stacks.size())], below(2) == 0);
                sleep.run_queue = below(4) == 0 ? below(sleep.duration + 1) : 0;
                sleep.waker_tid = below(5);
                sleep.bracketed = hooked;
                sleep.continues = index > 0;
            }
            if (hooked)
                scene.events.emplace_back(Call{Scene::at(time), Scene::at(time) - Scene::at(began), site});
        }
    }
}

TEST(Properties, PartsAddUpAndAnotherDiskIsNeverBlamed) {
    const OriginRef bystander = flush_by(process(99, "bystander"), "/elsewhere");
    std::size_t stalls = 0;
    for (std::uint32_t seed = 1; seed <= 200; ++seed) {
        SCOPED_TRACE(seed);
        Scene scene;
        fill_at_random(scene, seed, bystander);
        scene.run();
        double blamed = 0;
        for (const BlamedCall& call : scene.calls) {
            blamed += call.blame.total();
            for (const Share& share : call.blame.shares()) {
                ASSERT_GT(share.amount, 0);
                ASSERT_NE(share.origin->path, "/elsewhere");
                ASSERT_NE(share.origin->path, "/bystander");
                ASSERT_NE(share.origin->path, "/dev/sdb");
            }
            if (!call.is_stall) continue;
            ++stalls;
            Micros waits = 0;
            for (const auto& [kind, micros] : call.waits.times()) waits += micros;
            ASSERT_EQ(waits, call.span.length());
            ASSERT_NEAR(call.blame.total(), static_cast<double>(call.span.length()), 0.01);
        }
        ASSERT_NEAR(blamed, scene.waited, 0.1);
    }
    EXPECT_GT(stalls, 5000U);
}

TEST(Properties, APartHasNoMoreBytesThanItsOriginMoved) {
    std::size_t parts = 0;
    for (std::uint32_t seed = 1; seed <= 200; ++seed) {
        SCOPED_TRACE(seed);
        Scene scene;
        fill_at_random(scene, seed, flush_by(process(99, "bystander"), "/elsewhere"));
        scene.run();
        for (const BlamedCall& call : scene.calls) {
            std::map<std::uint64_t, double> moved;
            for (const Event& event : scene.events) {
                const auto* request = std::get_if<Request>(&event);
                if (request && !request->unfinished && request->operation != Operation::flush)
                    moved[request->origin->key] += static_cast<double>(request->bytes);
            }
            for (const Share& share : call.blame.shares()) {
                parts += share.bytes.moved() > 0;
                ASSERT_LE(share.bytes.moved(), moved[share.origin->key] + 1);
            }
        }
    }
    EXPECT_GT(parts, 5000U);
}

// However a time is cut into waits, and whenever they are judged, each byte is counted once at most.
TEST(Properties, ADisksSlicesHoldNoMoreBytesThanItHasCompleted) {
    for (std::uint32_t seed = 1; seed <= 200; ++seed) {
        SCOPED_TRACE(seed);
        Scene scene;
        fill_at_random(scene, seed, scene.bulk);
        std::ranges::stable_sort(scene.events, {}, time_of);
        DiskTimeline timeline(scene.metadata.disks[0], Scene::start);
        std::map<std::uint64_t, double> moved;
        for (const Event& event : scene.events) {
            const auto* request = std::get_if<Request>(&event);
            if (!request) continue;
            timeline.add(*request);
            timeline.settle(request->time);
            if (!request->unfinished && request->operation != Operation::flush)
                moved[request->origin->key] += static_cast<double>(request->bytes);
            Blame blame;
            for (Micros from = Scene::start; from < request->time; from += Scene::span(700))
                timeline.served({from, from + Scene::span(700)}, blame);
            for (const Share& share : blame.shares())
                ASSERT_LE(share.bytes.moved(), moved[share.origin->key] + 1);
        }
    }
}

}  // namespace
}  // namespace wbt
