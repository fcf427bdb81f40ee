#include "userspace/servers/postgres/late_names.h"

#include <algorithm>
#include <chrono>

#include "analysis/servers/postgres/profile.h"
#include "analysis/stats/median.h"
#include "userspace/sys/clock.h"

namespace wbt::postgres {
namespace {

constexpr std::size_t most_unnamed = 20'000, most_named = 20'000, files_per_question = 1000;

// The server works for less than a question takes, so the questions get under 1% of one CPU. Only waiting
// makes one take so long that its pause is cut short.
constexpr int pause_per_question_time = 100;
constexpr Micros shortest_pause = 500 * millisecond, longest_pause = 30 * second;
// Over hours, a thrifty asker's pauses are this many times as long. The credit lets it name a few new tables
// in time for a save.
constexpr int thrift = 30;
constexpr Micros thrifty_credit = 1800 * second;

}  // namespace

void UnnamedFiles::add(RelationFile file, Micros now) {
    if (named_.contains(file.name)) return;
    if (waiting_.size() >= most_unnamed) {
        // The older ones are the likelier to have been dropped.
        std::vector<Micros> times;
        for (const auto& [name, one] : waiting_) times.push_back(one.since);
        const Micros middle = upper_median(std::move(times));
        std::erase_if(waiting_, [&](const auto& entry) { return entry.second.since <= middle; });
    }
    const std::string name = file.name;
    if (waiting_.try_emplace(name, Waiting{std::move(file), now, now}).second)
        next_due_ = std::min(next_due_, now);
}

std::vector<RelationFile> UnnamedFiles::take_due(Micros now) {
    if (now < next_due_) return {};
    std::vector<Waiting*> order;
    for (auto& [name, one] : waiting_) order.push_back(&one);
    std::sort(order.begin(), order.end(), [](const Waiting* one, const Waiting* other) {
        return std::pair(one->due, other->since) < std::pair(other->due, one->since);
    });
    std::vector<RelationFile> files;
    next_due_ = order.empty() ? INT64_MAX : order.front()->due;
    if (next_due_ > now) return files;
    // The connection is most of the cost, so those that are not yet due come along.
    for (Waiting* one : order) {
        if (one->file.database != order.front()->file.database) continue;
        if (one->due <= now) one->due = now + std::max(now - one->since, shortest_pause);
        files.push_back(one->file);
        if (files.size() == files_per_question) break;
    }
    return files;
}

void UnnamedFiles::note_named(const std::string& name) {
    if (named_.size() >= most_named) named_.clear();
    if (waiting_.erase(name) > 0) named_.insert(name);
}

void UnnamedFiles::make_all_due() {
    for (auto& [name, one] : waiting_) one.due = 0;
    next_due_ = 0;
}

void LateNames::note_file(const std::string& path) {
    const auto known = profile().file_at(server_, path);
    const auto file = known && known->relation.empty() ? RelationFile::at(known->name) : std::nullopt;
    if (!file) return;
    const std::lock_guard lock(mutex_);
    if (noted_.size() < most_unnamed) noted_.try_emplace(file->name, *file);
    if (noted_.size() == 1) woken_.notify_one();
}

void LateNames::start(EventSink sink, bool thrifty) {
    is_thrifty_ = thrifty;
    asker_ = std::jthread([this, sink = std::move(sink)](const std::stop_token& stop) { run(stop, sink); });
}

void LateNames::stop() {
    deadline_ = trace_now() + second;
    asker_ = {};
}

void LateNames::run(const std::stop_token& stop, const EventSink& sink) {
    while (!stop.stop_requested()) {
        collect();
        const Micros pause = ask(trace_now(), sink).value_or(shortest_pause);
        std::unique_lock lock(mutex_);
        woken_.wait_for(lock, stop, std::chrono::microseconds(pause), [] { return false; });
        const Micros idle = std::clamp<Micros>(unnamed_.next_due() - trace_now(), 0, 3600 * second);
        woken_.wait_for(lock, stop, std::chrono::microseconds(idle), [this] { return !noted_.empty(); });
    }
    // The recorder tells of a file some 25 ms after its first use.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    collect();
    unnamed_.make_all_due();
    for (const Micros now = trace_now(); trace_now() < deadline_ && ask(now, sink);) {
    }
}

void LateNames::collect() {
    std::unique_lock lock(mutex_);
    auto noted = std::exchange(noted_, {});
    lock.unlock();
    const Micros now = trace_now();
    for (auto& [name, file] : noted) unnamed_.add(std::move(file), now);
}

std::optional<Micros> LateNames::ask(Micros now, const EventSink& sink) {
    const std::vector<RelationFile> files = unnamed_.take_due(now);
    if (files.empty()) return std::nullopt;
    // A stalled backend outlives its psql, so to give up and ask again would use up the server's connections.
    const auto names = catalog_.names_of(files, [this] { return trace_now() >= deadline_; });
    // Each refusal is a line in the server's log.
    pause_after_failure_ = names ? 0 : std::clamp(2 * pause_after_failure_, second, 300 * second);
    if (!names) return pause_after_failure_;
    for (const RelationFile& file : files) {
        const auto found = names->find(file.name);
        if (found == names->end()) continue;
        unnamed_.note_named(file.name);
        sink(RelationName{
            .time = trace_now(), .server = "postgres", .file = file.name, .relation = found->second});
    }
    const Micros pause =
        std::clamp(pause_per_question_time * (trace_now() - now), shortest_pause, longest_pause);
    if (!is_thrifty_) return pause;
    paid_until_ = std::max(paid_until_, now) + thrift * pause;
    return std::max(pause, paid_until_ - thrifty_credit - now);
}

}  // namespace wbt::postgres
