// Finds a server on this machine, for `record` and `watch`. What the findings mean is for its profile to say.
#pragma once

#include "userspace/record/recorder.h"

namespace wbt {

class Discovery {
  public:
    struct Option {
        std::string name, value_name, help;
        std::variant<std::string*, bool*> target;
    };

    virtual ~Discovery() = default;
    virtual std::vector<Option> options() = 0;

    // Where there is such a server, adds the server's paths, facts and roles.
    virtual Result<void> prepare(RecorderOptions& recorder) = 0;

    // In between, `sink` gets the server's own events, on any thread.
    virtual void start(const EventSink& sink) = 0;
    virtual void stop() = 0;

    // Why a new recording would know more than this one; empty if it would not. It is cheap enough to ask
    // every second, on one thread, and may wait for a disk.
    virtual std::string news() { return {}; }
    // For that recording: it has the same options, and is not yet prepared.
    virtual std::unique_ptr<Discovery> again() const = 0;
};

// For the servers that have a Locator.
std::unique_ptr<Discovery> finder();

// For the names of pods.
std::unique_ptr<Discovery> kubelet();

using Discoveries = std::vector<std::unique_ptr<Discovery>>;
Discoveries all_discoveries();

}  // namespace wbt
