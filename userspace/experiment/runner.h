// Makes single runs, on this machine or in guests.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "analysis/base/result.h"
#include "userspace/experiment/plan.h"

namespace wbt::experiment {

struct RunOrder {
    Slot slot;
    std::uint32_t seed = 0;
    std::filesystem::path results;  // an empty directory for its files; see run_script.h
    std::function<void()> on_tick;  // several times a second
};

struct RunEnd {
    int status = 0;       // of the driver or the command
    std::string trouble;  // why there is no status: "the guest's kernel panicked"
};

class Runner {
  public:
    virtual ~Runner() = default;

    // Leaves a log however the run ends, and returns early on a stop signal.
    virtual Result<RunEnd> run(const RunOrder& order) = 0;

    // Sentences on where the runs take place; empty for this machine.
    virtual std::string setup() const { return {}; }

    // "bzImage (sha256 0123456789ab)"; empty for this machine.
    virtual std::string kernel_image(std::size_t /*side*/) const { return {}; }
};

// `program` is wbtrace's own path. `plan` must outlive the runner.
Result<std::unique_ptr<Runner>> host_runner(const Plan& plan, const std::string& program);
Result<std::unique_ptr<Runner>> guest_runner(const Plan& plan, const std::string& program);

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

// The same on this machine and in a guest. It writes the trace and a command's output to `results`, and ends
// with the run's exit status.
std::string run_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places);

// What a guest does first: sets the sysctls, and mounts its disk on `data`.
std::string guest_setup_script(const GuestPlan& guest, const std::string& data);

}  // namespace wbt::experiment
