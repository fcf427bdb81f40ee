#include "userspace/vm/guest_clock.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "analysis/base/text.h"
#include "userspace/sys/clock.h"

namespace wbt::vm {

Result<SocketPair> SocketPair::create() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
        return fail_errno(errno, "cannot create a socket");
    fcntl(ends[1], F_SETFD, 0);
    return SocketPair{UniqueFd(ends[0]), UniqueFd(ends[1])};
}

std::optional<std::uint32_t> GuestClock::read_timer() {
    // QEMU does not answer while it waits for the disk itself.
    constexpr int patience_ms = 100;
    constexpr std::string_view answer = "] = 0x";
    std::string question = std::exchange(has_greeted_, true) ? "" : R"({"execute":"qmp_capabilities"})";
    question += R"({"execute":"human-monitor-command","arguments":{"command-line":"i /w 0x608"}})";
    if (send(monitor_.ours.get(), question.data(), question.size(), MSG_NOSIGNAL | MSG_DONTWAIT) <= 0)
        return std::nullopt;
    ++unanswered_;
    for (pollfd monitor{monitor_.ours.get(), POLLIN, 0}; poll(&monitor, 1, patience_ms) > 0;) {
        std::array<char, 4096> bytes{};
        const ssize_t count = recv(monitor.fd, bytes.data(), bytes.size(), 0);
        if (count <= 0) break;
        received_.append(bytes.data(), count);
        for (std::size_t end = 0; (end = received_.find('\n')) != std::string::npos;) {
            const std::string line = received_.substr(0, end);
            received_.erase(0, end + 1);
            if (const std::size_t at = line.find(answer); at != std::string::npos && --unanswered_ == 0)
                return leading_number<std::uint32_t>(line.substr(at + answer.size()), 16);
        }
    }
    return std::nullopt;
}

Micros GuestClock::lag(bool after_pause) {
    constexpr std::uint64_t ticks_per_s = 3'579'545, timer_mask = 0xff'ffff;
    constexpr std::size_t readings_kept = 3;
    // Until the firmware has set it up, the port reads as all ones.
    if (const auto timer = read_timer(); timer && *timer <= timer_mask) {
        ticks_ += (*timer - ticks_) & timer_mask;
        const Micros lag = trace_now() - static_cast<Micros>(ticks_ * second / ticks_per_s);
        first_lag_ = first_lag_.value_or(lag);
        if (after_pause) lags_.clear();
        lags_.push_back(lag - *first_lag_);
        if (lags_.size() > readings_kept) lags_.pop_front();
    }
    // The timer stands still while the guest sleeps, and catches up when it wakes, so a reading can be too
    // early.
    return std::ranges::min(lags_);
}

}  // namespace wbt::vm
