// A thread that may have to be left behind, because it reads from a disk that can stall.
#pragma once

#include <functional>
#include <future>
#include <memory>

#include "analysis/base/units.h"
#include "userspace/sys/files.h"

namespace wbt {

class Errand {
  public:
    struct Awaited {
        int fd;  // -1 for none
        short events;
    };

    class Recall {
      public:
        Recall();
        // Sleeps for that long, or until the file has one of its events. True once the errand is recalled.
        bool wait(Micros longest, Awaited awaited = {-1, 0}) const;

      private:
        friend class Errand;
        UniqueFd signal_;
        std::atomic<bool> is_given_ = false;
    };

    ~Errand() { recall(0); }

    // `work` must own all that it uses.
    void start(std::function<void(const Recall&)> work);
    // Waits at most that long for the work to end.
    void recall(Micros patience);

  private:
    std::shared_ptr<Recall> recall_;
    std::future<void> ended_;
};

}  // namespace wbt
