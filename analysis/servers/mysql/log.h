#pragma once

#include "analysis/servers/profile.h"

namespace wbt::mysql {

std::unique_ptr<NoticeReader> read_notices();

}  // namespace wbt::mysql
