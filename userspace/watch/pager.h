// Runs the user's command on each incident, one at a time and on a thread of its own.
#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "analysis/base/result.h"
#include "analysis/base/units.h"
#include "userspace/record/worker.h"

namespace wbt::watch {

struct PagerOptions {
    std::string command;  // for /bin/sh; no fact is ever put into it
    Micros timeout = 30 * second;
};

// Finds a typing mistake now, rather than at the first incident. It does not run the command.
Result<void> check_command(const std::string& command);

class Pager {
  public:
    static constexpr std::size_t most_waiting = 16;

    // Called with the reason, on any thread, for each incident that the command failed on or never got.
    using Listener = std::function<void(const std::string&)>;

    Pager(PagerOptions options, Listener on_failure);
    // Those that still wait share one more timeout.
    ~Pager();

    // `facts` become its standard input. This never waits.
    void submit(std::string facts);

  private:
    struct Page {
        std::string facts;

        static std::size_t size() { return 1; }
    };

    Result<void> run(const Page& page) const;

    PagerOptions options_;
    Listener on_failure_;
    std::atomic<Micros> closes_at_{INT64_MAX};
    Worker<Page> worker_;  // last, so that it ends before the rest is destroyed
};

}  // namespace wbt::watch
