#pragma once

#include <unordered_map>

#include "analysis/report/report.h"

namespace wbt {

// By tid. Past a great many, further threads are left out.
struct HeldUpRows : std::unordered_map<std::uint32_t, HeldUp> {
    void add(const HeldUp& thread) {
        constexpr std::size_t most_threads = 1 << 17;
        if (size() < most_threads || contains(thread.site->tid)) (*this)[thread.site->tid].merge(thread);
    }
    void add(const HeldUpRows& more) {
        for (const auto& [tid, thread] : more) add(thread);
    }
    double most_ms() const {
        double most = 0;
        for (const auto& [tid, thread] : *this) most = std::max(most, thread.ms);
        return most;
    }
};

}  // namespace wbt
