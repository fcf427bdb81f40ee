#include "analysis/import/notice_logs.h"

#include "analysis/base/log_line.h"

namespace wbt {
namespace {

constexpr std::size_t line_start_size = 160;
// Mail programs fold lines to about 72 columns.
constexpr std::size_t widest_fold = 100, longest_folded = 1024, date_size = 48;
constexpr Micros longest_notice = 7 * 86400 * second;

NoticeReader::Sink keep_in(ServerLog& log) {
    return [&log](const LogStamp& end, Notice notice) {
        if (notice.duration <= longest_notice) log.notices.push_back({end, std::move(notice)});
    };
}

// Some lines tell the zone, or their prefix does, and others of the same file do not.
void share_zone(ServerLog& log) {
    std::vector<LogStamp*> stamps;
    if (log.first) stamps.push_back(&*log.first);
    for (LoggedNotice& each : log.notices) stamps.push_back(&each.end);
    if (log.last) stamps.push_back(&*log.last);
    const auto is_zoned = [](const LogStamp* stamp) { return stamp->offset && !stamp->is_epoch; };
    const auto first = std::ranges::find_if(stamps, is_zoned);
    if (first == stamps.end()) return;
    std::optional<Micros> offset = (*first)->offset;
    for (LogStamp* stamp : stamps) {
        if (is_zoned(stamp)) offset = stamp->offset;
        if (!stamp->offset) stamp->offset = offset;
    }
}

}  // namespace

NoticeLogs::NoticeLogs() {
    for (const Profile* profile : all_profiles()) {
        if (auto reader = profile->notice_reader())
            sources_.push_back({profile, std::move(reader), profile->notice_reader()});
    }
}

bool NoticeLogs::Source::read(std::string_view line, std::string_view with_prefix) {
    if (!reader->read(line, keep_in(log))) return false;
    profile->note_figures(line, log.figures);
    if (last_line.empty()) log.first = stamp_of_line(with_prefix.substr(0, line_start_size));
    last_line = with_prefix.substr(0, line_start_size);
    return true;
}

bool NoticeLogs::read(std::string_view line) {
    const bool may_be_folded = line.size() <= widest_fold;
    if (!folded_.empty() && may_be_folded && folded_.size() < longest_folded && !line.starts_with('{') &&
        !stamp_of_line(line.substr(0, date_size))) {
        (folded_ += ' ') += line;
        return false;  // it may be another tool's as well
    }
    if (!folded_.empty()) read_whole(std::exchange(folded_, {}));
    const auto knows_it = [&](Source& source) {
        return source.scout->read(line, [](const LogStamp&, const Notice&) {});
    };
    if (!may_be_folded || std::ranges::none_of(sources_, knows_it)) return read_whole(line);
    folded_ = line;
    return true;
}

bool NoticeLogs::read_whole(std::string_view line) {
    const std::string_view bare = without_prefix(line);
    return std::ranges::any_of(sources_, [&](Source& source) {
        return source.read(line, line) || (bare.size() < line.size() && source.read(bare, line));
    });
}

void NoticeLogs::finish(const std::string& file, Logs& logs) {
    read_whole(folded_);
    for (Source& source : sources_) {
        if (source.last_line.empty()) continue;
        ServerLog& log = source.log;
        // What the last line begins has lasted at least a moment.
        source.reader->finish(1, keep_in(log));
        log.server = source.profile->name;
        log.file = file;
        log.last = stamp_of_line(source.last_line);
        share_zone(log);
        logs.server_logs.push_back(std::move(log));
    }
}

}  // namespace wbt
