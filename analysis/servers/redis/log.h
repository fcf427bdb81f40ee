#pragma once

#include "analysis/servers/profile.h"

namespace wbt::redis {

std::unique_ptr<NoticeReader> read_notices();
std::vector<Advice> advise_from_log(const Report& report);

}  // namespace wbt::redis
