// Makes single runs: on this machine, in guests, or on another machine.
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
    std::filesystem::path results;  // an empty directory for its files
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

    // Whether its speed is that of an emulator on a shared host.
    virtual bool has_noisy_cpu() const { return false; }

    // "bzImage (sha256 0123456789ab)"; empty for this machine.
    virtual std::string kernel_image(std::size_t /*side*/) const { return {}; }
};

// `program` is wbtrace's own path. `plan` must outlive the runner.
Result<std::unique_ptr<Runner>> host_runner(const Plan& plan, const std::string& program);
Result<std::unique_ptr<Runner>> guest_runner(const Plan& plan, const std::string& program);
Result<std::unique_ptr<Runner>> remote_runner(const Plan& plan);

// A run's files have its name and these endings.
constexpr const char* trace_ending = ".wbt";
constexpr const char* output_ending = ".out";     // a command's standard output
constexpr const char* trial_ending = ".trial";    // the figures that a trace does not hold
constexpr const char* kernel_ending = ".kernel";  // which one the other machine was running
constexpr const char* log_ending = ".log";        // all else that the run printed
constexpr const char* console_ending = ".console";
// A run that has a log is whole, so that comes last.
inline constexpr std::array all_endings{console_ending, output_ending, trace_ending,
                                        trial_ending,   kernel_ending, log_ending};

struct RunPlaces {
    std::string program;  // wbtrace
    std::string data;     // an empty directory on the file system under test
    std::string results;  // an empty directory
};

// The same everywhere. It writes the run's files to `results`, its log aside, and ends with the run's exit
// status.
std::string run_script(const Plan& plan, Slot slot, std::uint32_t seed, const RunPlaces& places);

// What a machine that was booted for the run does first. `sysctl` is the command's first words.
std::string sysctl_script(const Plan& plan, std::size_t side, const std::string& sysctl);

// What a guest does next: sets up its disk, and mounts it on `data`.
std::string guest_setup_script(const GuestPlan& guest, const std::string& data);

// The commands of a plan that runs a fio job file: the one that is measured, and the one that lays out its
// files.
std::string fio_command();
std::string fio_setup();

}  // namespace wbt::experiment
