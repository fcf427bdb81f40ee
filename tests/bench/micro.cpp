// Prints the nanoseconds that a pipe round trip or a trivial system call takes: the median of many
// short batches, on one CPU. usage: micro pipe|syscall
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <string_view>

namespace {

template <class Step>
double median_ns(int steps_in_batch, Step step) {
    std::array<double, 101> batches{};
    for (double& batch : batches) {
        const auto began = std::chrono::steady_clock::now();
        for (int done = 0; done < steps_in_batch; ++done) step();
        batch = std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - began).count() /
                steps_in_batch;
    }
    std::ranges::sort(batches);
    return batches[batches.size() / 2];
}

double pipe_round_trip() {
    std::array<int, 2> there{}, back{};
    if (pipe(there.data()) != 0 || pipe(back.data()) != 0) return 0;
    char byte = 0;
    if (fork() == 0) {
        close(there[1]);
        while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1) continue;
        _exit(0);
    }
    return median_ns(1000, [&] { return write(there[1], &byte, 1) + read(back[0], &byte, 1); });
}

}  // namespace

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    sched_setaffinity(0, sizeof one_cpu, &one_cpu);
    const bool pipes = std::string_view(argv[1]) == "pipe";
    std::printf("%.1f\n", pipes ? pipe_round_trip() : median_ns(20000, [] { return syscall(SYS_getppid); }));
}
