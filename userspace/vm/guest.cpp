#include "userspace/vm/guest.h"

#include <fcntl.h>

#include <array>
#include <charconv>
#include <csignal>

#include "userspace/sys/child_process.h"
#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/signals.h"

namespace wbt::vm {
namespace {

// A file that another process appends to. It is opened first, so the guest cannot put a link there.
class GrowingFile {
  public:
    explicit GrowingFile(const std::filesystem::path& path)
        : file_(open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600)) {}

    int fd() const { return file_.get(); }

    std::string news() {
        std::string text = read_from(file_, offset_);
        offset_ += std::ssize(text);
        return text;
    }

    void pass_on(const std::function<void(std::string_view)>& sink) {
        if (const std::string text = news(); sink && !text.empty()) sink(text);
    }

  private:
    UniqueFd file_;
    off_t offset_ = 0;
};

Result<void> lay_out(const BootFiles& boot, const GuestJob& job, const BootPlaces& places) {
    WBT_CHECK(make_directories(places.job()));
    for (std::size_t i = 0; i < job.disks.size(); ++i) WBT_CHECK(create_disk(job.disks[i], places.disk(i)));
    return write_new_file(places.job() / "job.sh", job_script(boot, job));
}

GuestResult judge_end(std::string_view status, std::string console, bool timed_out) {
    GuestResult result{.console = std::move(console)};
    const bool has_status = std::from_chars(status.begin(), status.end(), result.status).ec == std::errc{};
    if (result.console.find("Kernel panic") != std::string::npos) {
        result.end = GuestEnd::panicked;
    } else if (!has_status) {
        result.end = stop_signal() != 0 ? GuestEnd::interrupted
                     : timed_out        ? GuestEnd::hung
                                        : GuestEnd::stopped_early;
    }
    return result;
}

}  // namespace

Result<GuestResult> run_guest(const BootFiles& boot, const GuestJob& job) {
    WBT_TRY(program, find_program("qemu-system-x86_64", "qemu-system-x86"));
    WBT_TRY(scratch, ScratchDirectory::create());
    const BootPlaces places{scratch.path()};
    WBT_CHECK(lay_out(boot, job, places));
    GrowingFile out(places.job() / "stdout"), errors(places.job() / "stderr"),
        status(places.job() / "status");
    GrowingFile console(places.console()), log(places.qemu_log());

    std::optional<GuestClock> clock;
    if (job.accelerator == Accelerator::counted_instructions) {
        WBT_TRY(monitor, SocketPair::create());
        clock.emplace(std::move(monitor));
    }
    DiskServers servers(job.disks.size());
    for (std::size_t i = 0; i < job.disks.size(); ++i) {
        if (!job.disks[i].model) continue;
        WBT_TRY(server, DiskServer::start(*job.disks[i].model, places.disk(i), clock ? &*clock : nullptr));
        servers[i] = std::move(server);
    }
    std::vector<std::string> argv = qemu_arguments(boot, job, places, servers);
    argv.insert(argv.begin(), program);
    if (clock) {
        argv.insert(argv.end(), {"-chardev", "socket,id=clock,fd=" + std::to_string(clock->monitor_fd()),
                                 "-mon", "clock,mode=control"});
    }
    WBT_TRY(qemu, ChildProcess::start(
                      {.argv = argv, .stdout_fd = log.fd(), .stderr_fd = log.fd(), .dies_with_us = true}));
    const Micros deadline = trace_now() + job.timeout;
    std::optional<int> exited;
    std::string complaints, answer;
    // On an error of KVM, QEMU pauses the guest for ever.
    while (!exited && answer.empty() && trace_now() < deadline && stop_signal() == 0 &&
           complaints.find("KVM internal error") == std::string::npos) {
        exited = qemu.wait_for(100 * millisecond);
        answer = status.news();
        complaints += log.news();
        out.pass_on(job.on_stdout);
        errors.pass_on(job.on_stderr);
        if (job.on_tick) job.on_tick();
    }
    qemu.stop(SIGKILL, 0);

    const std::string messages = console.news();
    if (exited.value_or(0) != 0 && messages.empty() && stop_signal() == 0) {
        return fail("QEMU did not start the guest: " + complaints.substr(0, complaints.find('\n')));
    }
    return judge_end(answer, messages + complaints, trace_now() >= deadline);
}

std::string_view describe(GuestEnd end) {
    constexpr std::array words{"the guest finished", "the guest's kernel panicked",
                               "the guest hung, or needed more than its time limit",
                               "the guest stopped before its work was done", "the guest was interrupted"};
    return words.at(static_cast<std::size_t>(end));
}

bool boots_with_kvm(const BootFiles& boot) {
    if (access("/dev/kvm", R_OK | W_OK) != 0) return false;
    // Without hardware support KVM can only interpret a guest, which is far slower than QEMU's emulation.
    const std::string cpus = read_kernel_file("/proc/cpuinfo").value_or("");
    if (cpus.find(" vmx") == std::string::npos && cpus.find(" svm") == std::string::npos) return false;
    const auto out = ScratchDirectory::create();
    if (!out) return false;
    const auto result = run_guest(boot, {.command = {"true"},
                                         .out_directory = out->path(),
                                         .accelerator = Accelerator::kvm,
                                         .timeout = 10 * second});
    return result && result->end == GuestEnd::finished;
}

}  // namespace wbt::vm
