// The shell script of one run, which is the same on this machine and in a guest.
#pragma once

#include <string>

#include "userspace/experiment/plan.h"

namespace wbt::experiment {

// A run's files have its name and these endings.
constexpr const char* trace_ending = ".wbt";
constexpr const char* output_ending = ".out";  // a command's standard output
constexpr const char* log_ending = ".log";     // all else that the run printed
constexpr const char* console_ending = ".console";

struct RunPlaces {
    std::string program;  // wbtrace
    std::string data;     // an empty directory on the file system under test
    std::string results;  // an empty directory
};

// It writes the trace and a command's output to `results`, and ends with the run's exit status.
std::string run_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places);

// What a guest does first: sets the sysctls, and mounts its disk on `data`.
std::string guest_setup_script(const GuestPlan& guest, const std::string& data);

}  // namespace wbt::experiment
