#include "userspace/servers/postgres/probes.h"

#include <array>

namespace wbt::postgres {

// In the words and the order of the server's log. The bits are those of access/xlog.h.
std::string CheckpointPhases::reason_of(std::uint64_t flags) const {
    const std::uint64_t wal = major_version_ >= 12 ? 0x80 : 0x40;
    const auto words = std::to_array<std::pair<std::uint64_t, std::string_view>>({{0x1, "shutdown"},
                                                                                  {0x2, "end-of-recovery"},
                                                                                  {0x4, "immediate"},
                                                                                  {0x8, "force"},
                                                                                  {0x20, "wait"},
                                                                                  {wal, "wal"},
                                                                                  {wal << 1, "time"},
                                                                                  {0x10, "flush-all"}});
    std::string reason;
    for (const auto& [bit, word] : words) {
        if ((flags & bit) != 0) reason.append(reason.empty() ? "" : " ").append(word);
    }
    return reason;
}

std::vector<Phase> CheckpointPhases::follow(const postgres_event& event) {
    constexpr std::uint64_t block_size = 8 * kib;
    const auto time = static_cast<Micros>(event.time_ns / 1000);
    std::vector<Phase> phases;
    const auto begin = [&](State state) {
        state_ = state;
        bytes_.reset();
        const bool late = state == State::joined_late;
        phases.push_back({.time = time, .reason = late ? "" : reason_of(event.value), .approximate = late});
    };
    const auto end = [&] {
        state_ = State::idle;
        phases.push_back({.time = time, .kind = PhaseKind::checkpoint_end, .bytes = bytes_});
    };
    switch (event.probe) {
        case POSTGRES_CHECKPOINT_START:
            begin(State::checkpoint);
            writing_ = false;
            break;
        case POSTGRES_WRITE_START:
            // A restartpoint has no probes of its own, only those of the two phases.
            if (state_ != State::checkpoint || writing_) begin(State::restartpoint);
            writing_ = true;
            phases.push_back({.time = time, .kind = PhaseKind::write_start});
            break;
        case POSTGRES_ALREADY_WRITING:
            if (state_ == State::idle) begin(State::joined_late);
            break;
        case POSTGRES_SYNC_START:
            if (state_ == State::idle) begin(State::joined_late);
            phases.push_back({.time = time, .kind = PhaseKind::sync_start});
            break;
        case POSTGRES_SYNC_DONE:
            phases.push_back({.time = time, .kind = PhaseKind::sync_end});
            if (state_ == State::checkpoint || state_ == State::restartpoint)
                bytes_ = event.value * block_size;
            if (state_ != State::checkpoint) end();
            break;
        case POSTGRES_CHECKPOINT_DONE:
            if (state_ != State::idle) end();
            break;
        default:
            break;
    }
    return phases;
}

}  // namespace wbt::postgres
