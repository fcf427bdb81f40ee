#include "analysis/servers/etcd/log.h"

namespace wbt::etcd {

std::unique_ptr<NoticeReader> read_notices() {
    return nullptr;
}

}  // namespace wbt::etcd
