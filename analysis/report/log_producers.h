// Whose bytes a shared log's writes carry (rule 12): each producer owes what it has added until that is
// written.
#pragma once

#include <unordered_map>

#include "analysis/servers/profile.h"

namespace wbt {

// It keeps a reference to `servers`.
class LogProducers {
  public:
    explicit LogProducers(const Servers& servers) : servers_(servers) {}

    void add(const LogBytes& produced);

    // The request's origin with its producer as the dirtier. Null unless it is a bulk write of the log.
    OriginRef origin_of(const Request& request);

    // Whether `one` has lately produced far more than `other`.
    bool dwarfs(const Process& one, const Process& other) const;

  private:
    struct Producer {
        ProcessRef process;
        TaskRef task;
        double owed = 0;
        double recent = 0;  // fades with time
        Micros produced_at = 0;
    };
    enum class File : std::uint8_t { other, log, spare };

    File file_of(const Origin& origin);
    double recent_of(const Process& process) const;
    const Producer* producer_of(File file, const Request& request);

    const Servers& servers_;
    std::vector<Producer> producers_;
    std::unordered_map<std::uint64_t, File> files_;  // by origin
    std::uint64_t last_asker_ = 0;
    OriginRef last_;  // the result for the latest bulk write
    Micros last_done_ = 0, faded_at_ = 0;
};

}  // namespace wbt
