// The names of a Kubernetes node's pods, which the kubelet puts in the names of their log directories.
#pragma once

#include <filesystem>
#include <map>

#include "analysis/base/units.h"
#include "analysis/trace/entities.h"

namespace wbt {

class PodNames {
  public:
    // `logs` is /var/log. It reads no file, only the names of files.
    static PodNames listed_in(const std::filesystem::path& logs);

    // What a pod dirtied is written back after the pod has gone, so its names are kept for a while.
    void remember(const PodNames& earlier);

    void name(Process& process) const;

  private:
    struct Names {
        std::string pod, container;
        Micros listed = 0;
    };

    std::map<std::string, Names> by_uid_, by_container_id_;
};

}  // namespace wbt
