// What the kernel and the disks did over a run, as the figures by which two runs are compared.
#pragma once

#include "analysis/attribution/attributor.h"
#include "analysis/report/report.h"

namespace wbt {

class ActivityMeter {
  public:
    void add_stall(const BlamedCall& call);
    void add(const Sleep& sleep, WaitKind kind, bool of_victim);
    void add(const Request& request);
    void add(const FlusherWork& work) { flushers_ms_ += to_ms(work.on_cpu); }
    void add(const DirtyMemory& memory);
    void add(const CpuUse& use);

    // As Report::activity. It takes the duration, the disks' totals and the commits from `report`.
    std::map<PublicText, double> figures(const Report& report) const;

  private:
    struct Lengths {
        double count = 0, sum_ms = 0, max_ms = 0;

        void add(Micros length);
    };

    Lengths stalls_, pauses_, writes_, reads_;
    double throttled_ms_ = 0, slotless_ms_ = 0, flushers_ms_ = 0;
    std::optional<DirtyMemory> peaks_;
    std::optional<CpuUse> first_use_;
    CpuUse last_use_;
};

}  // namespace wbt
