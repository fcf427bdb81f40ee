#pragma once

#include "analysis/servers/profile.h"

namespace wbt::etcd {

std::unique_ptr<NoticeReader> read_notices();

}  // namespace wbt::etcd
