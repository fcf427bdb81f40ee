#pragma once

#include "analysis/servers/profile.h"

namespace wbt::mysql {

std::unique_ptr<NoticeReader> read_notices();
void note_redo_log(std::string_view line, LogFigures& figures);
std::vector<Advice> advise_from_log(const Report& report);

}  // namespace wbt::mysql
