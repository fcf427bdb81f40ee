#include "userspace/sys/child_process.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>

#include "userspace/sys/clock.h"
#include "userspace/sys/files.h"
#include "userspace/sys/processes.h"

namespace wbt {
namespace {

std::vector<std::string> environment_for(const ChildOptions& options) {
    std::map<std::string, std::string> by_name;
    const auto set = [&](const std::string& entry) { by_name[entry.substr(0, entry.find('='))] = entry; };
    for (char** entry = environ; *entry != nullptr; ++entry) set(*entry);
    if (options.user && !options.user->name.empty()) {
        set("USER=" + options.user->name);
        set("LOGNAME=" + options.user->name);
        set("HOME=" + options.user->home);
    }
    for (const std::string& entry : options.environment) set(entry);
    std::vector<std::string> entries;
    for (auto& [name, entry] : by_name) entries.push_back(std::move(entry));
    return entries;
}

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

// The kernel drops them by itself only when root becomes another user. Ambient ones go with the rest.
bool drop_capabilities() {
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    return syscall(SYS_capset, &header, none.data()) == 0;
}

bool become(const User& user) {
    const bool switched = user.uid == geteuid() || (setgroups(user.groups.size(), user.groups.data()) == 0 &&
                                                    setgid(user.gid) == 0 && setuid(user.uid) == 0);
    return switched && (user.uid == 0 || drop_capabilities());
}

// Runs between fork and exec, so it must not allocate.
bool prepare_child(const ChildOptions& options) {
    const std::array streams{options.stdin_fd, options.stdout_fd, options.stderr_fd};
    for (int fd = 0; fd < 3; ++fd) {
        if (streams[fd] >= 0 && dup2(streams[fd], fd) < 0) return false;
    }
    // A library may have set it to be ignored, which would outlast the exec.
    std::signal(SIGPIPE, SIG_DFL);
    if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) return false;
    if (options.user && !become(*options.user)) return false;
    return !options.dies_with_us || prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}

UniqueFd memory_file() {
    return UniqueFd(memfd_create("wbtrace", MFD_CLOEXEC));
}

}  // namespace

Result<ChildProcess> ChildProcess::start(const ChildOptions& options) {
    const std::string what = "cannot run " + options.argv.at(0);
    const std::vector<std::string> environment = environment_for(options);
    const std::vector<char*> argv = pointers_to(options.argv);
    const std::vector<char*> envp = pointers_to(environment);

    // exec closes this pipe; a child that fails first writes its errno to it.
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno(errno, what);
    const UniqueFd from_child(ends[0]);
    UniqueFd to_parent(ends[1]);

    const pid_t pid = fork();
    if (pid < 0) return fail_errno(errno, what);
    if (pid == 0) {
        if (prepare_child(options)) execvpe(argv[0], argv.data(), envp.data());
        const int code = errno;
        std::ignore = write(to_parent.get(), &code, sizeof code);
        _exit(127);
    }
    ChildProcess child(pid);
    to_parent = UniqueFd();
    int code = 0;
    if (TEMP_FAILURE_RETRY(read(from_child.get(), &code, sizeof code)) > 0) {
        const bool was_searched = code == ENOENT && !options.argv[0].starts_with('/');
        return fail_errno(code, what, was_searched ? "give its full path; sudo has a PATH of its own" : "");
    }
    return child;
}

ChildProcess::ChildProcess(ChildProcess&& other) noexcept
    : pid_(other.pid_), status_(std::exchange(other.status_, 0)) {}

ChildProcess::~ChildProcess() {
    if (!status_) stop(SIGKILL, 0);
}

std::optional<int> ChildProcess::wait_for(Micros timeout) {
    if (status_) return status_;
    const UniqueFd handle = handle_of(pid_);
    pollfd exited{handle.get(), POLLIN, 0};
    const Micros span = std::max<Micros>(timeout, 0);
    const timespec limit{span / second, span % second * 1000};
    ppoll(&exited, 1, &limit, nullptr);
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) == pid_) {
        status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return status_;
}

bool rehearse(const std::function<void()>& work, Micros patience) {
    const pid_t pid = fork();
    if (pid < 0) return true;
    if (pid == 0) {
        // It may outlive us, and must not keep our readers waiting, or our hooks attached.
        close_range(0, ~0U, 0);
        work();
        _exit(0);
    }
    ChildProcess child(pid);
    if (child.wait_for(patience)) return true;
    kill(pid, SIGKILL);
    child.status_ = child.wait_for(100 * millisecond).value_or(128 + SIGKILL);
    return false;
}

int ChildProcess::stop(int signal, Micros grace) {
    if (!status_) kill(pid_, signal);
    if (!wait_for(grace)) kill(pid_, SIGKILL);
    // A process that is stuck on a frozen disk dies only when the disk answers.
    const Micros deadline = trace_now() + 5 * second;
    while (!status_ && trace_now() < deadline) wait_for(deadline - trace_now());
    status_ = status_.value_or(128 + SIGKILL);
    return *status_;
}

Result<Ended> run_to_end(ChildOptions options, std::string_view input, Micros deadline) {
    return run_to_end(std::move(options), input, [deadline] { return trace_now() >= deadline; });
}

Result<Ended> run_to_end(ChildOptions options, std::string_view input, const std::function<bool()>& give_up) {
    const UniqueFd in = memory_file();
    if (!in) return fail_errno(errno, "cannot create a file in memory");
    WBT_CHECK(write_all(in.get(), input, "a file in memory"));
    lseek(in.get(), 0, SEEK_SET);
    options.stdin_fd = in.get();
    return run_until(std::move(options), give_up);
}

Result<Ended> run_until(ChildOptions options, const std::function<bool()>& give_up) {
    const UniqueFd in = memory_file(), out = memory_file(), errors = memory_file();
    if (!in || !out || !errors) return fail_errno(errno, "cannot create a file in memory");
    if (options.stdin_fd < 0) options.stdin_fd = in.get();
    options.stdout_fd = out.get();
    options.stderr_fd = errors.get();
    WBT_TRY(child, ChildProcess::start(options));
    std::optional<int> status;
    while (!status && !give_up()) status = child.wait_for(50 * millisecond);
    return Ended{status, read_from(out, 0), read_from(errors, 0)};
}

}  // namespace wbt
