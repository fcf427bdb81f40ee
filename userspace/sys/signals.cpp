#include "userspace/sys/signals.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

#include "userspace/sys/clock.h"

namespace wbt {
namespace {

// A signal handler can reach nothing but a global.
std::atomic<int> received{0};

void handle(int number, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
}

}  // namespace

void catch_stop_signals() {
    const auto note = [](int number) { received = number; };
    handle(SIGINT, note);
    handle(SIGTERM, note);
    // Under nohup the signal is ignored, and must stay so.
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) handle(SIGHUP, note);
    // Handled rather than ignored, because a child would inherit the ignoring.
    for (const int number : {SIGPIPE, SIGXFSZ}) handle(number, [](int) {});
}

int stop_signal() {
    return received;
}

bool sleep_until(Micros deadline) {
    // The signal may go to another thread, so look up now and then.
    constexpr Micros longest_nap = 50 * millisecond;
    for (Micros now = trace_now(); now < deadline && received == 0; now = trace_now()) {
        usleep(static_cast<useconds_t>(std::min(deadline - now, longest_nap)));
    }
    return received == 0;
}

}  // namespace wbt
