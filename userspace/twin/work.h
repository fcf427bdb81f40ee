// The bursts of a survey, with what the servers' profiles know of them.
#pragma once

#include "analysis/servers/profile.h"
#include "userspace/twin/fitting.h"

namespace wbt::twin {

struct Work : Burst {
    Role role;
    std::uint64_t job = 0;
    load::WriterMethod method = load::WriterMethod::fsync;
    load::Blocking blocking = load::Blocking::never;
    bool is_checkpoint = false;  // the twin's checkpointer does it
};

// Takes the checkpoints from `works`, and sets the fit's window. Gives the job that made them, or null.
const Work* fit_checkpoints(Fitting& fitting, std::vector<Work>& works);

// The mean size of the requests, or 0 where they are so large that the pages were adjacent.
std::uint64_t run_of(double bytes, double requests);

}  // namespace wbt::twin
