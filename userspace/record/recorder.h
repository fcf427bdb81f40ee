// Runs the BPF programs, puts their events in time order, and stores and forwards them.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "analysis/base/result.h"
#include "analysis/trace/event.h"
#include "analysis/trace/metadata.h"
#include "userspace/probe/senses.h"
#include "userspace/sys/storage.h"

namespace wbt {

// A shorter wait can fall between two looks of a recorder at rest.
inline constexpr Micros shortest_wait_seen_at_rest = 200 * millisecond;

struct RecorderOptions {
    std::string command;  // for Metadata::command
    std::vector<std::string> paths;
    Reach reach = Reach::paths;
    std::string output;        // the trace file, which must not exist; empty keeps none
    bool trace_kernel = true;  // without it no root is needed, and only submitted events flow
    bool hook_calls = true;
    bool may_rest = false;
    bool user_stacks = false;
    Micros slower_than = 10 * millisecond;
    VictimFilter victims;
    std::string command_line;  // of COMMAND; for the discoveries
    // These five go into Metadata.
    bool expects_load = false;
    std::map<PublicText, Server> servers;
    bool checkpoints_known = false;
    std::vector<std::string> limitations;
    std::vector<Lack> lacks;
    std::vector<Unseen> unseen;
    ServerSenses senses;
};

class Recorder {
  public:
    // Does all that can fail. The caller may still fork: the only thread left is one stuck creating the
    // output.
    static Result<std::unique_ptr<Recorder>> open(RecorderOptions options);

    // Removes the trace file if the recording never started.
    virtual ~Recorder() = default;

    // Its `start` and `start_unix` are set by start().
    virtual const Metadata& metadata() const = 0;

    // Starts the clock. `make_sink` is called once, before this returns. Its sink then gets every event
    // in time order on the recorder's thread, about 0.1 s late, with a Tick at least every 0.1 s, or 0.6 s at
    // rest.
    virtual Result<void> start(const std::function<EventSink(const Metadata&)>& make_sink) = 0;

    // Adds an event from any thread. Its time should be under 50 ms old, or it is moved up.
    virtual void submit(Event event) = 0;

    // From any thread, once it has started: the hooks do not rest before then.
    virtual void stay_awake_until(Micros time) = 0;

    // Notes the settings that steer writeback, if they have changed. Reading them can wait for a disk, so it
    // is left to the caller's thread, which may call this as often as it likes.
    virtual void review_settings() = 0;

    // True once the recording cannot go on; stop() then says why.
    virtual bool broken() const = 0;

    // Delivers the remaining events and ends the trace file.
    virtual Result<void> stop() = 0;
};

}  // namespace wbt
