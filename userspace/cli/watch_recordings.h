// The recordings of one `watch`. What the hooks trace is fixed when they are loaded, so a new server or file
// system takes a new recording, which begins before the old one ends.
#pragma once

#include "userspace/cli/watch_desk.h"
#include "userspace/servers/discovery.h"
#include "userspace/sys/errand.h"

namespace wbt::watch {

class Recordings {
  public:
    // Opens the desk, and starts the first.
    static Result<std::unique_ptr<Recordings>> start(const RecorderOptions& options, Discoveries discoveries,
                                                     const DeskOptions& desk);
    ~Recordings();

    void save_now();

    // Gives what is in memory of the last.
    Result<Snapshot> end();

  private:
    class Succession;

    std::shared_ptr<Succession> succession_;
    Errand follower_;
};

}  // namespace wbt::watch
