#pragma once

#include "analysis/servers/profile.h"

namespace wbt::redis {

std::unique_ptr<NoticeReader> read_notices();

}  // namespace wbt::redis
