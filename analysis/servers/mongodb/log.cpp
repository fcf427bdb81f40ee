#include "analysis/servers/mongodb/log.h"

namespace wbt::mongodb {

std::unique_ptr<NoticeReader> read_notices() {
    return nullptr;
}

}  // namespace wbt::mongodb
