#include "analysis/servers/mysql/log.h"

namespace wbt::mysql {

std::unique_ptr<NoticeReader> read_notices() {
    return nullptr;
}

}  // namespace wbt::mysql
