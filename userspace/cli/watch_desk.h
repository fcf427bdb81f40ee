// What `watch` does with the events of its recordings: history, saves, log lines, pages and metrics.
#pragma once

#include "userspace/cli/command.h"
#include "userspace/record/recorder.h"
#include "userspace/watch/flight_recorder.h"
#include "userspace/watch/pager.h"

namespace wbt::watch {

struct DeskOptions {
    FlightOptions flight;
    ArchiveLimits keep;
    std::string save_dir = ".";
    std::optional<ListenAddress> listen;
    PagerOptions pager;
};

void declare_desk(Command& command, DeskOptions& options);
Result<void> check_desk(DeskOptions& options);

// It outlives its recordings, which follow one another.
class Desk {
  public:
    // `first` describes the first recording.
    static Result<std::unique_ptr<Desk>> open(const DeskOptions& options, const Metadata& first);

    // For the recorder's start. The previous recording must have been ended.
    EventSink begin(Recorder& recorder);
    // Says that it is watching, and what saves a trace.
    void announce() const;
    // Saves a trace once the events up to now have come.
    void save_now();
    // After Recorder::stop. Saves what was still due, and gives all that is in memory.
    Snapshot end();

  private:
    explicit Desk(DeskOptions options) : options_(std::move(options)) {}

    void tell(const Saved& saved);

    DeskOptions options_;
    std::string directory_;
    std::unique_ptr<Metrics> metrics_;
    std::optional<Pager> pager_;
    std::optional<Saver> saver_;
    std::optional<FlightRecorder> flight_;
};

}  // namespace wbt::watch
