// Tells from cheap looks whether there may be trouble. It only notices a change; the analysis judges it.
#pragma once

#include <bitset>

#include "userspace/probe/outlook.h"

namespace wbt {

class Lookout {
  public:
    void add(Micros now, const Outlook& outlook);

    // The hooks should be on until then.
    Micros alarmed_until() const { return alarmed_until_; }

  private:
    // A time that is measured at most once a look, and what is usual for it.
    class Gauge {
      public:
        // True when it has just turned out to have risen.
        bool add(Micros now, std::optional<double> micros);
        // An incident of a second would be mostly over before it had risen.
        bool is_spiking() const { return is_spiking_; }

      private:
        double usual_ = 0, risen_ = 0;  // means
        int usual_samples_ = 0, risen_samples_ = 0;
        std::bitset<20> high_;  // at the latest looks
        std::optional<Micros> risen_at_;
        bool is_spiking_ = false;
    };

    struct Disk {
        // True while it is stuck, or has lately fallen silent.
        bool has_stopped(const Outlook::OfDisk& seen);

        Gauge latency;
        int stuck_looks = 0, busy_looks = 0, silent_looks = 0;  // in a row
    };

    Gauge sleeps_;
    std::vector<Disk> disks_;
    Micros alarmed_since_ = 0, alarmed_until_ = 0;
};

}  // namespace wbt
