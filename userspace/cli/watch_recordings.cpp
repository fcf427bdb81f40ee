#include "userspace/cli/watch_recordings.h"

#include <fmt/core.h>

#include <mutex>

#include "userspace/cli/console.h"
#include "userspace/cli/tracing.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/memory_surge.h"
#include "userspace/sys/storage_watch.h"
#include "userspace/watch/entry.h"
#include "userspace/watch/restart_clock.h"

namespace wbt::watch {
namespace {

struct Recording {
    // It waits for the disks and the servers.
    static Result<std::unique_ptr<Recording>> open(RecorderOptions options, Discoveries discoveries) {
        for (const auto& discovery : discoveries) WBT_CHECK(discovery->prepare(options));
        StorageWatch storage(options.paths, options.reach);
        WBT_TRY(recorder, Recorder::open(std::move(options)));
        return std::make_unique<Recording>(
            Recording{std::move(storage), std::move(recorder), std::move(discoveries)});
    }

    // Why a new one would know more; empty if it would not.
    std::string news() {
        for (const auto& discovery : discoveries) {
            if (std::string words = discovery->news(); !words.empty()) return words;
        }
        const std::string& point = storage.untraced();
        return point.empty() ? "" : "a file system was mounted at " + point;
    }

    void start_discoveries() const {
        for (const auto& discovery : discoveries)
            discovery->start([into = recorder.get()](const Event& event) { into->submit(event); });
    }

    void stop_discoveries() const {
        for (const auto& discovery : discoveries) discovery->stop();
    }

    StorageWatch storage;
    std::unique_ptr<Recorder> recorder;
    Discoveries discoveries;  // after the recorder, which their threads use
};

void log_following(const std::string& words) {
    print_note(fmt::format("{} {}", iso_date(unix_now()), words));
}

}  // namespace

// The follower's thread shares it, since a stalled disk can keep that thread beyond the end.
class Recordings::Succession {
  public:
    Succession(RecorderOptions options, const DeskOptions& desk)
        : options_(std::move(options)), clock_(desk.flight.after) {}

    Result<void> begin(Discoveries discoveries, const DeskOptions& desk_options) {
        const MemorySurge surge;
        WBT_TRY(first, Recording::open(options_, std::move(discoveries)));
        print_subject(first->recorder->metadata());
        WBT_TRY(desk, Desk::open(desk_options, first->recorder->metadata()));
        desk_ = std::move(desk);
        WBT_CHECK(first->recorder->start([&](const Metadata&) { return sink_for(*first->recorder); }));
        current_ = std::move(first);
        current_->start_discoveries();
        return {};
    }

    void announce() const { desk_->announce(); }

    void follow(const Errand::Recall& recall) {
        std::string last_failure;
        while (!recall.wait(second)) {
            const std::string news = current_->news();
            if (!clock_.is_due(!news.empty(), trace_now())) continue;
            const Result<void> followed = renew(news);
            clock_.note_attempt(trace_now());
            const std::string failure = followed ? "" : followed.error().message;
            if (std::exchange(last_failure, failure) != failure && !followed)
                log_following(fmt::format("{}, but the recording goes on as it was: {}", news, failure));
        }
    }

    void save_now() {
        const std::lock_guard lock(mutex_);
        desk_->save_now();
    }

    Result<Snapshot> end() {
        const std::lock_guard lock(mutex_);
        if (!current_ || !desk_) return Snapshot();
        current_->stop_discoveries();
        const Result<void> stopped = current_->recorder->stop();
        const std::unique_ptr<Desk> desk = std::move(desk_);
        WBT_CHECK(stopped);
        return desk->end();
    }

  private:
    EventSink sink_for(Recorder& recorder) {
        return [this, sink = desk_->begin(recorder)](const Event& event) {
            clock_.note(event);
            sink(event);
        };
    }

    Result<void> renew(const std::string& news) {
        const MemorySurge surge;
        Discoveries discoveries;
        for (const auto& discovery : current_->discoveries) discoveries.push_back(discovery->again());
        WBT_TRY(next, Recording::open(options_, std::move(discoveries)));
        if (!clock_.is_calm(trace_now())) return fail("a stall began meanwhile");

        std::unique_lock lock(mutex_);
        if (!desk_) return {};
        // Its events wait in its own queue until the desk is free.
        std::promise<EventSink> sink;
        WBT_CHECK(next->recorder->start([&](const Metadata&) -> EventSink {
            return [given = sink.get_future().share()](const Event& event) { given.get()(event); };
        }));
        const Result<void> stopped = current_->recorder->stop();
        desk_->end();
        sink.set_value(sink_for(*next->recorder));
        next->start_discoveries();
        current_.swap(next);
        print_subject(current_->recorder->metadata());
        log_following("recording anew, because " + news);
        lock.unlock();
        next->stop_discoveries();
        return stopped;
    }

    const RecorderOptions options_;
    RestartClock clock_;
    std::mutex mutex_;
    std::unique_ptr<Desk> desk_;          // null after the end
    std::unique_ptr<Recording> current_;  // only the follower changes it
};

Result<std::unique_ptr<Recordings>> Recordings::start(const RecorderOptions& options, Discoveries discoveries,
                                                      const DeskOptions& desk) {
    auto recordings = std::make_unique<Recordings>();
    const auto succession = recordings->succession_ = std::make_shared<Succession>(options, desk);
    WBT_CHECK(succession->begin(std::move(discoveries), desk));
    succession->announce();
    recordings->follower_.start([succession](const Errand::Recall& recall) { succession->follow(recall); });
    return recordings;
}

Recordings::~Recordings() {
    std::ignore = end();
    // Enough to finish opening a recording, on disks that answer.
    follower_.recall(5 * second);
}

void Recordings::save_now() {
    succession_->save_now();
}

Result<Snapshot> Recordings::end() {
    follower_.recall(0);
    return succession_->end();
}

}  // namespace wbt::watch
