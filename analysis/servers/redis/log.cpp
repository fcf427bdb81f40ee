#include "analysis/servers/redis/log.h"

namespace wbt::redis {

std::unique_ptr<NoticeReader> read_notices() {
    return nullptr;
}

}  // namespace wbt::redis
