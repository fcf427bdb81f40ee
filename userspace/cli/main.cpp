#include "userspace/cli/command.h"

namespace wbt {
void declare_record(Command& command);
void declare_run(Command& command);
void declare_report(Command& command);
void declare_compare(Command& command);
void declare_ab(Command& command);
void declare_trial(Command& command);
void declare_tune(Command& command);
void declare_syncbench(Command& command);
void declare_watch(Command& command);
void declare_incidents(Command& command);
void declare_doctor(Command& command);
}  // namespace wbt

int main(int argc, char** argv) {
    using namespace wbt;
    const std::vector<Subcommand> subcommands{
        {"record", "Trace any program, and say who caused its stalls", declare_record},
        {"run", "Run the load driver, which commits and checkpoints like a database", declare_run},
        {"report", "Explain a trace, other tools' logs, or both", declare_report},
        {"compare", "Say whether two sets of runs differ", declare_compare},
        {"ab", "Run an A/B experiment on two settings or two kernels", declare_ab},
        {"trial", "One run of ab, which alone calls it", declare_trial},
        {"tune", "Find the checkpoint pacing that suits this disk", declare_tune},
        {"syncbench", "Compare sync methods, and show whether they reach the device", declare_syncbench},
        {"watch", "Stay on as a flight recorder and Prometheus exporter", declare_watch},
        {"incidents", "List the incidents that watch saved, and sum them up by culprit", declare_incidents},
        {"doctor", "Check what this kernel, mount and device allow", declare_doctor},
    };
    return run_command_line(subcommands, argc, argv);
}
