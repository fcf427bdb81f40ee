#include "userspace/cli/command.h"

namespace wbt {
[[gnu::weak]] void declare_record(Command& command);
[[gnu::weak]] void declare_run(Command& command);
[[gnu::weak]] void declare_report(Command& command);
[[gnu::weak]] void declare_compare(Command& command);
[[gnu::weak]] void declare_ab(Command& command);
[[gnu::weak]] void declare_tune(Command& command);
[[gnu::weak]] void declare_syncbench(Command& command);
[[gnu::weak]] void declare_watch(Command& command);
[[gnu::weak]] void declare_doctor(Command& command);
}  // namespace wbt

int main(int argc, char** argv) {
    using namespace wbt;
    std::vector<Subcommand> subcommands{
        {"record", "Trace any program, and say who caused its stalls", declare_record},
        {"run", "Run the load driver, which commits and checkpoints like a database", declare_run},
        {"report", "Explain a trace, other tools' logs, or both", declare_report},
        {"compare", "Say whether two sets of runs differ", declare_compare},
        {"ab", "Run an A/B experiment on two settings or two kernels", declare_ab},
        {"tune", "Find the checkpoint pacing that suits this disk", declare_tune},
        {"syncbench", "Compare sync methods, and show whether they reach the device", declare_syncbench},
        {"watch", "Stay on as a flight recorder and Prometheus exporter", declare_watch},
        {"doctor", "Check what this kernel, mount and device allow", declare_doctor},
    };
    std::erase_if(subcommands, [](const Subcommand& subcommand) { return subcommand.declare == nullptr; });
    return run_command_line(subcommands, argc, argv);
}
