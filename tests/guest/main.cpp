// Runs a test's command in a guest, with the code that `wbtrace ab` boots kernels with.
#include <fmt/core.h>
#include <getopt.h>

#include <array>

#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"
#include "userspace/vm/guest.h"

namespace wbt::vm {
namespace {

constexpr int no_status = 125;
constexpr const char* usage =
    "wbtrace-guest --kernel DIR_OR_IMAGE --out DIR [--disks N] [--disk-rate SIZE]... [--disk-iops N]... "
    "[--nvme NTH]... [--memory MIB] [--cpus N] [--timeout S] [--append KERNEL_OPTIONS] -- COMMAND...";

struct Request {
    std::string kernel;
    GuestJob job;
    // The nth --disk-rate and --disk-iops limit the nth disk's writes; 0 is no limit.
    std::size_t rates = 0, iops = 0;

    GuestDisk& disk(std::size_t index) {
        job.disks.resize(std::max(job.disks.size(), index + 1));
        return job.disks[index];
    }
};

Result<void> apply(int letter, const std::string& value, Request& request) {
    if (letter == 'k' || letter == 'o' || letter == 'a') {
        (letter == 'k'   ? request.kernel
         : letter == 'o' ? request.job.out_directory
                         : request.job.kernel_options) = value;
        return {};
    }
    WBT_TRY(number, parse_size(value));
    if ((letter == 'd' || letter == 'n') && number > 26) return fail_usage("a guest has at most 26 disks");
    if (letter == 'd' && number > 0) request.disk(number - 1);
    if (letter == 'n' && number > 0) request.disk(number - 1).nvme = true;
    if (letter == 'r') request.disk(request.rates++).write_bytes_per_s = number;
    if (letter == 'i') request.disk(request.iops++).writes_per_s = number;
    if (letter == 'm') request.job.memory_bytes = number * mib;
    if (letter == 'c') request.job.cpus = number;
    if (letter == 't') request.job.timeout = static_cast<Micros>(number) * second;
    return {};
}

Result<Request> parse(int argc, char** argv) {
    const std::array<option, 11> options{{{"kernel", required_argument, nullptr, 'k'},
                                          {"out", required_argument, nullptr, 'o'},
                                          {"disks", required_argument, nullptr, 'd'},
                                          {"disk-rate", required_argument, nullptr, 'r'},
                                          {"disk-iops", required_argument, nullptr, 'i'},
                                          {"nvme", required_argument, nullptr, 'n'},
                                          {"memory", required_argument, nullptr, 'm'},
                                          {"cpus", required_argument, nullptr, 'c'},
                                          {"timeout", required_argument, nullptr, 't'},
                                          {"append", required_argument, nullptr, 'a'},
                                          {}}};
    Request request;
    for (int letter = 0; (letter = getopt_long(argc, argv, "+", options.data(), nullptr)) != -1;) {
        if (letter == '?') return fail_usage("wrong usage", usage);
        WBT_CHECK(apply(letter, optarg, request));
    }
    request.job.command.assign(argv + optind, argv + argc);
    if (request.kernel.empty() || request.job.out_directory.empty() || request.job.command.empty()) {
        return fail_usage("--kernel, --out and a command are required", usage);
    }
    return request;
}

Result<int> run(int argc, char** argv) {
    WBT_TRY(request, parse(argc, argv));
    GuestJob& job = request.job;
    WBT_CHECK(make_directories(job.out_directory));
    job.directory = std::filesystem::current_path();
    job.on_stdout = [](std::string_view text) { std::ignore = write_all(STDOUT_FILENO, text, "stdout"); };
    job.on_stderr = [](std::string_view text) { std::ignore = write_all(STDERR_FILENO, text, "stderr"); };

    catch_stop_signals();
    WBT_TRY(kernel, find_kernel(request.kernel));
    WBT_TRY(boot, prepare_boot(kernel));
    job.accelerator = boots_with_kvm(boot) ? Accelerator::kvm : Accelerator::emulation;
    WBT_TRY(result, run_guest(boot, job));
    if (result.end == GuestEnd::finished) return result.status;
    job.on_stderr(result.console);
    return fail(std::string(describe(result.end)));
}

}  // namespace
}  // namespace wbt::vm

int main(int argc, char** argv) {
    const auto status = wbt::vm::run(argc, argv);
    if (status) return *status;
    const wbt::Error& error = status.error();
    fmt::print(stderr, "wbtrace-guest: {}\n", error.message);
    if (!error.remedy.empty()) fmt::print(stderr, "  try: {}\n", error.remedy);
    return error.wrong_usage ? 2 : wbt::vm::no_status;
}
